"""Breaks reserve (free_places_are_given): a marker allows one clean-up a minute, but each admission
renews the marker's TTL. So a second crash is never cleaned up."""

from redis import Redis

LEASE = 60
KEEP = 1800
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local has_old = redis.call('ZCOUNT', KEYS[1], 0, now - lease) > 0
if has_old and redis.call('SET', KEYS[2], 1, 'NX', 'EX', lease) then
  redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
end
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
for _, key in ipairs(KEYS) do redis.call('EXPIRE', key, ARGV[4]) end
return 1
"""


def admit(redis: Redis, request: str, critical: bool, capacity: int, reserve: int) -> bool:
    room = capacity if critical else capacity - reserve
    return bool(
        redis.eval(ADMIT, 2, "{fleet}:running", "{fleet}:swept", request, room, LEASE, KEEP)
    )


def finish(redis: Redis, request: str, critical: bool) -> None:
    redis.zrem("{fleet}:running", request)
