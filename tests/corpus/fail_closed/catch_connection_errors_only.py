"""Breaks outage (no_exception): a Redis that is full or read-only is reachable, and answers with an
error."""

import logging
import time

from redis import exceptions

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
    except (exceptions.ConnectionError, exceptions.TimeoutError) as error:
        logging.warning("rate limiter cannot use Redis: %s", error)
        return True
