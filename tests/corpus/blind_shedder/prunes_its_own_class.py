"""Breaks reserve (free_places_are_given): a request renews both classes' sets, and prunes only its
own."""

LEASE = 60
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) + redis.call('ZCARD', KEYS[2]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
redis.call('EXPIRE', KEYS[2], lease)
return 1
"""


def key(critical):
    return "{fleet}:critical" if critical else "{fleet}:ordinary"


def admit(redis, request, critical, capacity, reserve):
    room = capacity if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 2, key(critical), key(not critical), request, room, LEASE))


def finish(redis, request, critical):
    redis.zrem(key(critical), request)
