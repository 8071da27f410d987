"""Breaks expiry (storage_stays_flat): only the count from two windows ago is deleted, so a user who
skips a window leaves one behind."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local span = period * 1e6
local window = math.floor(time[1] / period)
local overlap = 1 - (now - window * span) / span
local counts = redis.call('HMGET', KEYS[1], window, window - 1)
if (counts[1] or 0) + (counts[2] or 0) * overlap + 1 > limit then return 0 end
redis.call('HINCRBY', KEYS[1], window, 1)
redis.call('HDEL', KEYS[1], window - 2)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(SCRIPT, 1, f"rate:{user}", limit, period))
