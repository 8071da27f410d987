"""Breaks model: the key expires before the bucket has refilled."""

import time


def allow(redis, user, limit, period):
    now = time.time()
    due = max(float(redis.get(user) or 0), now) + period / limit
    if due - now > period + 1e-4:
        return False
    redis.set(user, due, px=period * 800)
    return True
