"""Breaks expiry (nothing_is_left): EXPIREAT takes seconds, and is given the window's start in
milliseconds.

https://github.com/Kong/kong/issues/14995
"""

import time


def allow(redis, user, limit, period):
    start = int(time.time() // period) * period * 1000
    key = f"count:{user}:{start}"
    count, _ = redis.pipeline().incr(key).expireat(key, start + period).execute()
    return count <= limit
