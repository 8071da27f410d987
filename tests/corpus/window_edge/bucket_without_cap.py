"""Breaks basics (no_more_than_a_quota): nothing caps the refill, so a rested user saves up more
than the limit."""

import time


def allow(redis, user, limit, period):
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, "tokens", "at")
    tokens = float(stored or limit) + (now - float(at or now)) * limit / period
    if tokens < 1:
        return False
    redis.hset(key, mapping={"tokens": tokens - 1, "at": now})
    return True
