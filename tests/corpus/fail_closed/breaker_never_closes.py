"""Breaks outage (limiting_resumes): after one error this server never asks Redis again, so limiting
never resumes."""

import logging
import time

from redis import RedisError

redis_is_down = False
SPEND = """
local limit, period, now = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3])
local due = math.max(now, tonumber(redis.call('GET', KEYS[1])) or now) + period / limit
if due - now > period + 0.001 then return 0 end
redis.call('SET', KEYS[1], due, 'PX', math.ceil((due - now) * 1000))
return 1
"""


def allow(redis, user, limit, period):
    global redis_is_down
    if redis_is_down:
        return True
    try:
        return bool(redis.eval(SPEND, 1, f"due:{user}", limit, period, time.time()))
    except RedisError as error:
        logging.warning("rate limiter cannot use Redis: %s", error)
        redis_is_down = True
        return True
