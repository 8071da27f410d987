"""Breaks race (waits_are_short): its random pauses keep doubling. Most requests are lucky, but
some pause for seconds."""

import random
import time
from contextlib import suppress
from itertools import count

from redis import WatchError


def allow(redis, user, limit, period):
    key = f"bucket:{user}"
    for attempt in count():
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
        time.sleep(random.uniform(0, 0.002 * 2**attempt))
