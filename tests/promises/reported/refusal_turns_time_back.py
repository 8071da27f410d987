"""Breaks skew (no_more_than_a_quota): even a refused call stores its server's time, and an old one
refills the bucket.

https://github.com/spring-cloud/spring-cloud-gateway/pull/1688
"""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local earned = math.max(0, now - (bucket[2] or now)) * limit / period
local tokens = math.min(limit, (bucket[1] or limit) + earned)
local spent = tokens >= 1 and 1 or 0
redis.call('HSET', KEYS[1], 'tokens', tokens - spent, 'at', now)
redis.call('EXPIRE', KEYS[1], 2 * period)
return spent
"""


def allow(redis, user, limit, period):
    return redis.eval(SPEND, 1, f"bucket:{user}", limit, period, int(time.time())) == 1
