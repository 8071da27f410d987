"""Breaks model: the previous window's key has expired by the time that it is read."""

import time


def allow(redis, user, limit, period):
    window, elapsed = divmod(time.time(), period)
    current, previous = (int(redis.get(f"{user}:{n}") or 0) for n in (window, window - 1))
    if current + previous * (1 - elapsed / period) + 1 > limit:
        return False
    redis.set(f"{user}:{window}", current + 1, exat=int(window + 1) * period)
    return True
