"""Breaks race (a_whole_quota): the server that loses the race refuses its request, even with tokens
to spare."""

import time

from redis import WatchError


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    with redis.pipeline() as pipe:
        pipe.watch(key)
        stored, at = pipe.hmget(key, "tokens", "at")
        now = time.time()
        tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
        if tokens < 1:
            return False
        pipe.multi()
        pipe.hset(key, mapping={"tokens": tokens - 1, "at": now}).expire(key, period)
        try:
            pipe.execute()
        except WatchError:
            return False
        return True
