"""Breaks reserve (free_places_are_given): critical requests are shed while ordinary places stand
idle."""

LEASE = 60
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def admit(redis, request, critical, capacity, reserve):
    room = reserve if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 1, f"running:{critical}", request, room, LEASE))


def finish(redis, request, critical):
    redis.zrem(f"running:{critical}", request)
