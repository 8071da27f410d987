"""Breaks slots (free_slots_are_given): after 20 refusals it remembers that, and misses a release
elsewhere."""

import time

ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""

_full = {}


def acquire(redis, user, request, cap, lease):
    count, at = _full.get(user, (0, 0))
    if count >= 20 and time.monotonic() - at < 1:
        return False
    if redis.eval(ACQUIRE, 1, f"running:{user}", request, cap, lease):
        _full.pop(user, None)
        return True
    _full[user] = (count + 1, time.monotonic())
    return False


def release(redis, user, request):
    redis.zrem(f"running:{user}", request)
    _full.pop(user, None)
