"""Breaks edge (within_the_rate): TTL jitter of 10% either way; at 200/60 s, a 55 s pause may earn
200, not 183."""

import random

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('PEXPIRE', KEYS[1], ARGV[3])
return 1
"""


def allow(redis, user, limit, period):
    ttl = round(period * 1000 * random.uniform(0.9, 1.1))  # no expiry stampedes
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period, ttl))
