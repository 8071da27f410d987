"""Breaks skew (within_the_rate): TIME is read before the script, so a delayed script moves the
bucket's time back."""

SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    seconds, microseconds = redis.time()
    return redis.eval(SPEND, 1, f"bucket:{user}", limit, period, seconds + microseconds / 1e6)
