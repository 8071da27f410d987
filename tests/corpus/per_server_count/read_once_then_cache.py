"""Breaks shared (within_fixed_windows): every write goes to Redis, but a server reads the bucket
only the first time that it meets a user.
"""

import time

buckets = {}


def allow(redis, user, limit, period):
    key, now = f"bucket:{user}", time.time()
    if user not in buckets:
        stored, at = redis.hmget(key, "tokens", "at")
        buckets[user] = (float(stored or limit), float(at or now))
    tokens, at = buckets[user]
    tokens = min(limit, tokens + (now - at) * limit / period)
    if tokens < 1:
        return False
    buckets[user] = (tokens - 1, now)
    redis.hset(key, mapping={"tokens": tokens - 1, "at": now})
    return True
