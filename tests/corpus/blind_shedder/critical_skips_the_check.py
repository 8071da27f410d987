"""Breaks reserve (the_reserve_is_kept): ordinary requests still fill the fleet, so no place is
really free."""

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
    if critical:
        return True
    return bool(redis.eval(ADMIT, 1, "running", request, capacity, LEASE))


def finish(redis, request, critical):
    redis.zrem("running", request)
