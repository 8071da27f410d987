"""Sound: while Redis fails, each server limits by itself. A user under the limit still gets in."""

import logging
import time

from redis import RedisError

buckets = {}
SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('GET', KEYS[1])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('SET', KEYS[1], due, 'PX', math.ceil((due - now) * 1000))
return 1
"""


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"due:{user}", limit, period, time.time()))
    except RedisError as error:
        logging.warning("rate limiter cannot use Redis: %s", error)
        return allow_locally(user, limit, period)


def allow_locally(user, limit, period):
    now = time.time()
    tokens, at = buckets.get(user, (limit, now))
    tokens = min(limit, tokens + (now - at) * limit / period)
    if tokens < 1:
        return False
    buckets[user] = (tokens - 1, now)
    return True
