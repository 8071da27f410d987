"""Breaks expiry (nothing_is_left): the TTL grows with the bucket's age, so a regular's key stays
for long."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('HSETNX', KEYS[1], 'born', now)
local age = math.max(0, now - redis.call('HGET', KEYS[1], 'born'))
redis.call('EXPIRE', KEYS[1], period + math.floor(age / 50))
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
