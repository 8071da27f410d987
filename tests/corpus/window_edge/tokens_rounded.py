"""Breaks edge (within_the_rate): tokens are stored to two decimals, so a poll that earns 0.0051
gets 0.01."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
local ok = 0
if tokens >= 1 then ok, tokens = 1, tokens - 1 end
redis.call('HSET', KEYS[1], 'tokens', string.format('%.2f', tokens), 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return ok
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
