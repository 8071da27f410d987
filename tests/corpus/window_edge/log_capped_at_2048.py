"""Breaks edge (within_the_rate): the log is trimmed to 2,048 entries, so a larger limit is never
reached."""

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local oldest = redis.call('LINDEX', KEYS[1], limit - 1)
if oldest and now - oldest < period then return 0 end
redis.call('LPUSH', KEYS[1], now)
redis.call('LTRIM', KEYS[1], 0, math.min(limit, 2048) - 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"bucket:{user}", limit, period))
