"""Breaks all-or-none (no_more_than_a_quota): two servers both pass the check before either
charges."""

import time


def allow(redis, user, limits, period):
    window = int(time.time() // period)
    keys = {f"{name}:{{{user}}}:{window}": limit for name, limit in limits.items()}
    if any(int(redis.get(key) or 0) >= limit for key, limit in keys.items()):
        return False
    pipe = redis.pipeline()
    for key in keys:
        pipe.incr(key).expire(key, period)
    pipe.execute()
    return True
