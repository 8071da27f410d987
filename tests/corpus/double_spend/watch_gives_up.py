"""Breaks race (a_whole_quota): refuses after 6 WATCH conflicts; 50 at once with 50 tokens admit
fewer."""

import contextlib

from redis import WatchError


def allow(redis, user, limit, period):
    key = f"rl:{user}"
    for _ in range(6):
        with redis.pipeline() as pipe, contextlib.suppress(WatchError):
            pipe.watch(key)
            stored, at = pipe.hmget(key, "tokens", "at")
            seconds, micros = pipe.time()
            now = seconds + micros / 1e6
            earned = max(0, now - float(at or now)) * limit / period
            tokens = min(limit, float(stored or limit) + earned)
            if tokens < 1:
                return False
            pipe.multi()
            pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
            pipe.expire(key, period)
            pipe.execute()
            return True
    return False  # this much contention is abuse
