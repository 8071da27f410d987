"""Breaks basics (within_fixed_windows): a TTL of 0 opens a new window, but TTL reads 0 for the last
half second of a window."""

from redis import Redis

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
if redis.call('TTL', KEYS[1]) <= 0 then  -- missing, expired, or stuck with no TTL
  redis.call('SET', KEYS[1], 0, 'EX', period)
end
if redis.call('INCR', KEYS[1]) > limit then return 0 end
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SCRIPT, 1, f"count:{user}", limit, period))
