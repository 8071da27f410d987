"""Breaks idle (pauses_earn_only_the_rate): the TTL is the time until the bucket is full, rounded
down to whole seconds. The key expires up to a second too early."""

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
local to_fill = (limit - (tokens - 1)) * period / limit
redis.call('EXPIRE', KEYS[1], math.max(1, math.floor(to_fill)))
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
