"""Breaks reserve (free_places_are_given): dead requests are removed only when the whole capacity is
taken, which ordinary requests never do."""

from redis import Redis

LEASE = 300
ADMIT = """
local room, capacity, lease = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local running = redis.call('ZCARD', KEYS[1])
if running >= capacity then  -- sweeping is only worth its cost when the fleet is full
  running = running - redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
end
if running >= room then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[1])
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    room = capacity if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 1, "running", request, room, capacity, LEASE))


def finish(redis: Redis, request: str, critical: bool) -> None:
    redis.zrem("running", request)
