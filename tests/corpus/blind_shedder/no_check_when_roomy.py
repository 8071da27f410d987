"""Breaks reserve (the_reserve_is_kept): a server that has lately seen 100 free places admits
without checking."""

import time

LEASE = 60
ADMIT = """
local request, room, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= room then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return redis.call('ZCARD', KEYS[1])
"""

_seen = {"running": 0, "at": float("-inf")}


def admit(redis, request, critical, capacity, reserve):
    room = capacity if critical else capacity - reserve
    if room - _seen["running"] > 100 and time.monotonic() - _seen["at"] < 1:
        _seen["running"] += 1
        return bool(redis.eval(ADMIT, 1, "running", request, capacity, LEASE))
    running = redis.eval(ADMIT, 1, "running", request, room, LEASE)
    _seen.update(running=running or room, at=time.monotonic())
    return bool(running)


def finish(redis, request, critical):
    redis.zrem("running", request)
