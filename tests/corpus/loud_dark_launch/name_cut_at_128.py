"""Breaks dark-launch (one_warning_names_the_user): a warning has only the first 128 characters of a
name."""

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
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def allow(redis: Redis, user: str, limit: int, period: int, dark_limit: int) -> bool:
    """Enforce `limit`. Warn, by user, of each admitted request that `dark_limit` would refuse."""
    if not redis.eval(SPEND, 1, f"bucket:{user}", limit, period):
        return False
    if not redis.eval(SPEND, 1, f"dark:{user}", dark_limit, period):
        logging.warning("the new limit would refuse %.128s", user)
    return True
