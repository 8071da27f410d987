"""Breaks shared (no_more_than_a_quota): names over 64 characters use hash(), so each process has
its own bucket."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    if len(user) > 64:  # API tokens make long keys
        user = f"{user[:32]}#{hash(user):x}"
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
