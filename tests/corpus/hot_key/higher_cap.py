"""Breaks race (a_whole_quota): a higher cap needs only a busier user."""

import time
from contextlib import suppress

from redis import WatchError

ATTEMPTS = 20


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    for _ in range(ATTEMPTS):
        with redis.pipeline() as pipe, suppress(WatchError):
            pipe.watch(key)
            stored, at = pipe.hmget(key, ["tokens", "at"])
            now = time.time()
            elapsed = max(0, now - float(at or now))
            tokens = min(limit, float(stored or limit) + elapsed * limit / period)
            if tokens < 1:
                return False
            pipe.multi()
            pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
            pipe.expire(key, period)
            pipe.execute()
            return True
    return False
