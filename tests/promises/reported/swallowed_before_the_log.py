"""Breaks alert (each_outage_is_reported): an error becomes an admission before the handler that
would log it sees it.

https://github.com/apache/shenyu/issues/6645
"""

import logging

from redis import RedisError


def count(redis, key, period):
    try:
        return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0]
    except RedisError:
        return 0


def allow(redis, user, limit, period):
    try:
        return count(redis, f"count:{user}", period) <= limit
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
