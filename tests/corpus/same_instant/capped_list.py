"""Sound: a list of the last `limit` admission times. Old times stay until newer ones push them out,
so the list grows to `limit` entries and no further."""

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000000 + time[2]
local oldest = redis.call('LINDEX', KEYS[1], limit - 1)
if oldest and now - oldest < period * 1000000 then return 0 end
redis.call('LPUSH', KEYS[1], string.format('%.0f', now))
redis.call('LTRIM', KEYS[1], 0, limit - 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user, limit, period):
    return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period))
