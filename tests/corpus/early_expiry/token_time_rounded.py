"""Breaks idle (pauses_earn_only_the_rate): the TTL rounds a token's time to whole seconds, which
may be down."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
local each = period / limit
if each > 1 then each = math.floor(each + 0.5) end
redis.call('EXPIRE', KEYS[1], math.ceil(math.ceil(limit - tokens + 1) * each))
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
