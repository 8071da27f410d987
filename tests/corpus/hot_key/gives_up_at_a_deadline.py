"""Breaks race (a_whole_quota): a second of conflicts ends in a refusal, with tokens left."""

import time
from contextlib import suppress

from redis import WatchError


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    deadline = time.monotonic() + 1
    while time.monotonic() < deadline:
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
