"""Breaks crash (no_key_outlives_a_crash): a new key for each window ends the lock-out, but a crash
still leaks a key."""

import time


def allow(redis, user, limit, period):
    key = f"count:{user}:{time.time() // period}"
    count = redis.incr(key)
    if count == 1:
        redis.expire(key, period)
    return count <= limit
