"""Breaks share (polling_costs_nothing): refusals save floored millitokens; at 10/hour, 5 calls a
second earn nothing."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'milli', 'at')
local earned = math.floor(math.max(0, now - (b[2] or now)) * limit * 1000 / period)
local milli = math.min(limit * 1000, (b[1] or limit * 1000) + earned)
local admitted = milli >= 1000 and 1 or 0
redis.call('HSET', KEYS[1], 'milli', milli - admitted * 1000, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return admitted
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
