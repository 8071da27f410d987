"""Breaks edge (within_the_rate): a window twice as long has the same edge, half as often."""

import time


def allow(redis, user, limit, period):
    key = f"c:{user}:{time.time() // (2 * period)}"
    return redis.incr(key) <= limit
