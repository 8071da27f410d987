"""Breaks idle (pauses_earn_only_the_rate): the TTL is capped at 7 days; at 100/28 days, an 8-day
pause earns 100, not 28."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], math.min(period, 7 * 86400))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
