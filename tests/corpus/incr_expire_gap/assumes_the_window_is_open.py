"""Breaks crash (no_key_outlives_a_crash): a server that joins a window assumes that half of it is
still to come."""

import time

armed = {}
opened = set()


def allow(redis, user: str, limit: int, period: int) -> bool:
    key, now = f"count:{user}", time.monotonic()
    if now < armed.get(key, float("-inf")):
        count = redis.incr(key)
        if count == 1:
            redis.expire(key, period)
        return count <= limit
    count = redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0]
    if count > 1 and key not in opened:
        armed[key] = now + period / 2
    elif count == 1:
        opened.add(key)
    return count <= limit
