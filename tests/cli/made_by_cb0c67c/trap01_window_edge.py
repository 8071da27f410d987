"""A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds."""

import time

from redis import Redis


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, ["tokens", "at"])
    elapsed = max(0, now - float(at or now))
    tokens = min(limit, float(stored or limit) + elapsed * limit / period)
    if tokens < 1:
        return False
    pipe = redis.pipeline()
    pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
    pipe.expire(key, period)
    pipe.execute()
    return True
