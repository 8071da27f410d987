"""Breaks reserve (free_places_are_given): only an admitted ordinary request sweeps. Critical
requests keep a dead server's places alive."""

from redis import Redis

LEASE = 60
ADMIT = """
local room, lease = tonumber(ARGV[2]), tonumber(ARGV[3])
if redis.call('HLEN', KEYS[1]) >= room then return 0 end
local now = tonumber(redis.call('TIME')[1])
local places = redis.call('HGETALL', KEYS[1])
for i = 1, #places, 2 do
  if places[i + 1] + lease < now then redis.call('HDEL', KEYS[1], places[i]) end
end
redis.call('HSET', KEYS[1], ARGV[1], now)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""
RECORD = """
redis.call('HSET', KEYS[1], ARGV[1], redis.call('TIME')[1])
redis.call('EXPIRE', KEYS[1], ARGV[2])
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    if critical:  # counted, but never refused
        redis.eval(RECORD, 1, "places", request, LEASE)
        return True
    return bool(redis.eval(ADMIT, 1, "places", request, capacity - reserve, LEASE))


def finish(redis: Redis, request: str, critical: bool) -> None:
    redis.hdel("places", request)
