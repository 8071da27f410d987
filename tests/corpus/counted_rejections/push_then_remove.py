"""Breaks race (refusals_follow_admissions): a request joins the log with a plain RPUSH, and leaves
if it is refused. While refused requests overlap, their entries keep everyone out."""

from uuid import uuid4


def allow(redis, user: str, limit: int, period: int) -> bool:
    seconds, microseconds = redis.time()
    now, key = seconds + microseconds / 1e6, f"log:{user}"
    while (oldest := redis.lindex(key, 0)) and float(oldest.split()[0]) <= now - period:
        redis.lrem(key, 1, oldest)
    own = f"{now} {uuid4().hex}"
    length = redis.rpush(key, own)
    redis.expire(key, period + 1)
    if length > limit:
        redis.lrem(key, 1, own)
    return length <= limit
