"""Breaks retune (the_new_limit_governs): a change of under 2% is taken for noise."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at', 'limit')
if bucket[3] and math.abs(limit - bucket[3]) < 0.02 * bucket[3] then limit = tonumber(bucket[3]) end
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now, 'limit', limit)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
