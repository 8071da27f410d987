"""Breaks reserve (free_places_are_given): it sheds for a second after a full fleet, and misses what
ends elsewhere."""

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
return 1
"""
full_until = {}


def admit(redis, request, critical, capacity, reserve):
    room = capacity if critical else capacity - reserve
    if time.monotonic() < full_until.get(room, 0):
        return False  # spare Redis during an overload
    if redis.eval(ADMIT, 1, "running", request, room, LEASE):
        return True
    full_until[room] = time.monotonic() + 1
    return False


def finish(redis, request, critical):
    redis.zrem("running", request)
    full_until.clear()
