"""Sound: transaction() watches the bucket, and starts again if another server writes it first."""

import time


def allow(redis, user, limit, period):
    key = f"bucket:{user}"

    def spend(pipe):
        stored, at = pipe.hmget(key, "tokens", "at")
        now = time.time()
        tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
        if tokens < 1:
            return False
        pipe.multi()
        pipe.hset(key, mapping={"tokens": tokens - 1, "at": now}).expire(key, period)
        return True

    return redis.transaction(spend, key, value_from_callable=True)
