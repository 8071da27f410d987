"""Sound: each window has its own key, which gets its deadline in the same MULTI as its count."""

import time


def allow(redis, user, limit, period):
    end = (int(time.time()) // period + 1) * period
    key = f"count:{user}:{end}"
    count, _ = redis.pipeline().incr(key).expireat(key, end + 1).execute()
    return count <= limit
