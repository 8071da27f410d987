"""Breaks retune (the_new_limit_governs): a bucket is stored with its size, and a lower limit does
not shrink it.

https://github.com/symfony/symfony/pull/58601
"""

SPEND = """
local time = redis.call('TIME')
local now, period = time[1] + time[2] / 1e6, tonumber(ARGV[2])
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at', 'size')
local size = tonumber(bucket[3] or ARGV[1])
local tokens = math.min(size, (bucket[1] or size) + (now - (bucket[2] or now)) * size / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now, 'size', size)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return redis.eval(SPEND, 1, f"bucket:{user}", limit, period) == 1
