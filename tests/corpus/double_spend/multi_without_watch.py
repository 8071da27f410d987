"""Breaks race (no_more_than_a_quota): MULTI makes the writes one step, but the read that they rely
on is outside it."""

import time


def allow(redis, user, limit, period):
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, "tokens", "at")
    tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
    if tokens < 1:
        return False
    pipe = redis.pipeline()
    pipe.hset(key, mapping={"tokens": tokens - 1, "at": now}).expire(key, period).execute()
    return True
