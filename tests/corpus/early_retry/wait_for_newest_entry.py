"""Breaks retry-after (the_wait_is_not_too_long): there is room as soon as the log's oldest entry
leaves."""

import math
import time
import uuid


def check(redis, user, limit, period):
    key = f"log:{user}"

    def spend(pipe):
        now = time.time()
        log = pipe.zrangebyscore(key, f"({now - period}", "inf", withscores=True)
        if len(log) >= limit:
            return False, math.ceil(log[-1][1] + period - now)
        pipe.multi()
        pipe.zremrangebyscore(key, 0, now - period)
        pipe.zadd(key, {uuid.uuid4().hex: now}).expire(key, period)
        return True, None

    return redis.transaction(spend, key, value_from_callable=True)
