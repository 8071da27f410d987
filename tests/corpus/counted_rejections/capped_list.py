"""Sound: a list of the last `limit` admissions, which a refusal only reads."""

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local oldest = redis.call('LINDEX', KEYS[1], limit - 1)
if oldest and now - oldest < period then return 0 end
redis.call('LPUSH', KEYS[1], now)
redis.call('LTRIM', KEYS[1], 0, limit - 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period))
