"""Breaks retune (the_new_limit_governs): the bucket stores what was used. After a cut, the user
must pay all of that back at the new, slow rate."""

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'used', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local used = math.max(0, (bucket[1] or 0) - elapsed * limit / period)
if used + 1 > limit then return 0 end
redis.call('HSET', KEYS[1], 'used', used + 1, 'at', now)
redis.call('EXPIRE', KEYS[1], 2 * period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
