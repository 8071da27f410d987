"""Breaks race (no_more_than_a_quota): moving the bucket to Redis with a read and then a write
brings back trap 2."""

import time


def allow(redis, user, limit, period):
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, "tokens", "at")
    tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
    if tokens < 1:
        return False
    redis.hset(key, mapping={"tokens": tokens - 1, "at": now})
    return True
