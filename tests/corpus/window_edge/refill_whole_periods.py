"""Breaks edge (within_the_rate): a bucket that is filled once a period is a fixed window by another
name."""

import time


def allow(redis, user, limit, period):
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, "tokens", "at")
    tokens, at = int(stored or limit), float(at or now)
    if now - at >= period:
        tokens, at = limit, now
    if tokens < 1:
        return False
    redis.hset(key, mapping={"tokens": tokens - 1, "at": at})
    return True
