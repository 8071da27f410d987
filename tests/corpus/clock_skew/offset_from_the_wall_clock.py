"""Breaks skew (no_more_than_a_quota): the offset is measured once, and is wrong as soon as the wall
clock steps."""

import time
from functools import cache

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local now = tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


@cache
def offset(redis):
    seconds, microseconds = redis.time()
    return seconds + microseconds / 1e6 - time.time()


def allow(redis, user, limit, period):
    now = offset(redis) + time.time()
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period, now))
