"""Breaks restart (a_whole_quota): it reloads the script, but refuses the request that found it
missing."""

import logging
from functools import cache

from redis import RedisError
from redis.exceptions import NoScriptError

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
    except NoScriptError:
        load.cache_clear()
        return False
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
