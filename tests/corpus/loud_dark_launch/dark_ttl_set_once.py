"""Breaks dark-launch (warnings_follow_the_dark_limit): the dark bucket's TTL is set only once, so
it is full again after each period."""

import logging

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
if ARGV[3] then
  redis.call('EXPIRE', KEYS[1], period, 'NX')
else
  redis.call('EXPIRE', KEYS[1], period)
end
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int, dark_limit: int) -> bool:
    """Enforce `limit`. Warn, by user, of each admitted request that `dark_limit` would refuse."""
    if not redis.eval(SPEND, 1, f"bucket:{user}", limit, period):
        return False
    if not redis.eval(SPEND, 1, f"dark:{user}", dark_limit, period, "once"):
        logging.warning("the new limit would refuse %s", user)
    return True
