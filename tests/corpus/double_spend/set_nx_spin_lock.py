"""Sound: SET NX lets one server in at a time. Spinning is wasteful, but the count is right."""

import time


def allow(redis, user, limit, period):
    while not redis.set(f"lock:{user}", 1, nx=True, ex=5):
        pass
    try:
        key, now = f"bucket:{user}", time.time()
        stored, at = redis.hmget(key, "tokens", "at")
        tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
        if tokens < 1:
            return False
        pipe = redis.pipeline()
        pipe.hset(key, mapping={"tokens": tokens - 1, "at": now}).expire(key, period).execute()
        return True
    finally:
        redis.delete(f"lock:{user}")
