"""Sound: the bucket goes at the moment it would be full again, when it says nothing new."""

import time

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('PEXPIRE', KEYS[1], math.ceil((limit - tokens + 1) * period / limit * 1000))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period, time.time()))
