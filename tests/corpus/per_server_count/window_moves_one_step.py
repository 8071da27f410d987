"""Breaks basics (within_fixed_windows): each request moves the window's start by at most one
period. For a light user it falls behind, and a burst then gets one window after another."""

from redis import Redis

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local state = redis.call('HMGET', KEYS[1], 'start', 'current', 'previous')
local start = tonumber(state[1] or now)
local current, previous = tonumber(state[2] or 0), tonumber(state[3] or 0)
if now - start >= period then
  start, current, previous = start + period, 0, current
end
local overlap = math.max(0, 1 - (now - start) / period)
if current + previous * overlap + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'start', start, 'current', current + 1, 'previous', previous)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"count:{user}", limit, period))
