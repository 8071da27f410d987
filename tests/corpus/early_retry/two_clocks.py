"""Breaks retry-after (waiting_is_enough): the server subtracts its own clock from a time on
Redis's."""

import math
import time

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return {0, string.format('%.6f', now + (1 - tokens) * period / limit)} end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return {1, '0'}
"""


def check(redis, user, limit, period):
    admitted, reset_at = redis.eval(SPEND, 1, f"bucket:{user}", limit, period)
    if admitted:
        return True, 0
    return False, max(1, math.ceil(float(reset_at) - time.time()))
