"""Sound: requests take turns under a lock in Redis, so none conflicts."""

import time


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    with redis.lock(f"lock:{user}", timeout=5, sleep=0.005):
        stored, at = redis.hmget(key, ["tokens", "at"])
        now = time.time()
        tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
        if tokens < 1:
            return False
        state = {"tokens": tokens - 1, "at": now}
        redis.pipeline().hset(key, mapping=state).expire(key, period).execute()
        return True
