"""Breaks race (within_the_rate): after its retries it stores the time of its first try, which is
earned again."""

import random
import time

from redis import WatchError


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    seconds, micros = redis.time()
    now = seconds + micros / 1e6
    while True:
        with redis.pipeline() as pipe:
            try:
                pipe.watch(key)
                stored, at = pipe.hmget(key, ["tokens", "at"])
                elapsed = max(0, now - float(at or now))
                tokens = min(limit, float(stored or limit) + elapsed * limit / period)
                if tokens < 1:
                    return False
                pipe.multi()
                pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
                pipe.expire(key, period)
                pipe.execute()
                return True
            except WatchError:
                pass
        time.sleep(random.uniform(0.001, 0.01))
