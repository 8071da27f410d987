"""Breaks restart (no_more_than_a_quota): redis-py strips NOSCRIPT from the message, so the fallback
never runs."""

import logging
from functools import cache

from redis import RedisError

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


@cache
def load(redis):
    return redis.script_load(SPEND)


def allow(redis, user, limit, period):
    try:
        return bool(redis.evalsha(load(redis), 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        if "NOSCRIPT" in str(error):
            return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
        logging.warning("rate limiter is failing open: %s", error)
        return True
