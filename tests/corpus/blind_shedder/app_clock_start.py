"""Breaks reserve (the_reserve_is_kept): starts are by the server's clock; one 90 s behind fills all
10, reserve 2."""

import time

LEASE = 60
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], ARGV[4], request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def admit(redis, request, critical, capacity, reserve):
    room = capacity if critical else capacity - reserve
    return bool(redis.eval(ADMIT, 1, "running", request, room, LEASE, time.time()))


def finish(redis, request, critical):
    redis.zrem("running", request)
