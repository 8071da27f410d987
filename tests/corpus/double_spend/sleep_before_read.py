"""Breaks race (no_more_than_a_quota): a random pause makes the bad order rarer, but both servers
can still read before either writes.
"""

import random
import time


def allow(redis, user, limit, period):
    time.sleep(random.uniform(0, 0.05))
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, "tokens", "at")
    tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
    if tokens < 1:
        return False
    redis.hset(key, mapping={"tokens": tokens - 1, "at": now})
    return True
