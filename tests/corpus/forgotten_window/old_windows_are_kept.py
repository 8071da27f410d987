"""Breaks expiry (storage_stays_flat): each window adds a field to a hash, which a regular user
keeps alive."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local window, part = math.modf((time[1] + time[2] / 1e6) / period)
local counts = redis.call('HMGET', KEYS[1], window, window - 1)
if (counts[1] or 0) + (counts[2] or 0) * (1 - part) >= limit then return 0 end
redis.call('HINCRBY', KEYS[1], window, 1)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"counts:{user}", limit, period))
