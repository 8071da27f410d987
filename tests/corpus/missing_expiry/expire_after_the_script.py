"""Breaks crash (no_key_outlives_a_crash): a server that dies between the script and EXPIRE leaves a
bucket with no TTL."""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
return 1
"""


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    admitted = redis.eval(SPEND, 1, key, limit, period, time.time())
    redis.expire(key, period)
    return bool(admitted)
