"""Breaks outage (admits_under_the_limit): the bucket in memory refills at the right rate, but holds
only 3 tokens."""

import time

from redis import RedisError

buckets = {}


def in_memory(user, limit, period):
    now, size = time.monotonic(), min(limit, 3)
    tokens, at = buckets.get(user, (size, now))
    tokens = min(size, tokens + (now - at) * limit / period)
    buckets[user] = tokens - (tokens >= 1), now
    return tokens >= 1


def allow(redis, user, limit, period):
    try:
        key = f"count:{user}"
        return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit
    except RedisError:
        return in_memory(user, limit, period)
