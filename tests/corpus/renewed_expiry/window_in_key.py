"""Sound: each window has a key of its own, so a renewed TTL only delays the clean-up."""

import time


def allow(redis, user, limit, period):
    key = f"count:{user}:{time.time() // period:.0f}"
    count, _ = redis.pipeline().incr(key).expire(key, period).execute()
    return count <= limit
