"""Breaks race (refusals_follow_admissions): a refused request stays in the log until it removes
itself, and keeps others out."""

import time
import uuid


def allow(redis, user, limit, period):
    key, member, now = f"log:{user}", uuid.uuid4().hex, time.time()
    add = redis.pipeline().zremrangebyscore(key, 0, now - period).zadd(key, {member: now})
    *_, count = add.expire(key, period).zcard(key).execute()
    if count > limit:
        redis.zrem(key, member)
    return count <= limit
