"""Breaks race (no_more_than_a_quota): only admitted requests are logged, but two servers can both
see the last place."""

import time
import uuid


def allow(redis, user, limit, period):
    key, now = f"log:{user}", time.time()
    redis.zremrangebyscore(key, 0, now - period)
    if redis.zcard(key) >= limit:
        return False
    redis.pipeline().zadd(key, {uuid.uuid4().hex: now}).expire(key, period).execute()
    return True
