"""Breaks share (polling_costs_nothing): it earns whole millionths of a token, and a poll may earn
less than one."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local ONE = 1000000
local bucket = redis.call('HMGET', KEYS[1], 'micro', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local earned = math.floor(elapsed * limit * ONE / period)
local micro = math.min(limit * ONE, (bucket[1] or limit * ONE) + earned)
local admitted = 0
if micro >= ONE then micro, admitted = micro - ONE, 1 end
redis.call('HSET', KEYS[1], 'micro', micro, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return admitted
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
