"""Breaks basics (no_more_than_a_quota): the key lives until the bucket is full again, in whole
milliseconds. Above 1,000 a second that is 0 after the first request."""

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('PEXPIRE', KEYS[1], math.floor((limit - tokens + 1) * period / limit * 1000))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
