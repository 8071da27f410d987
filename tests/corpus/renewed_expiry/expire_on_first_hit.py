"""Breaks crash (no_key_outlives_a_crash): a server that dies between INCR and EXPIRE leaves a count
that never ends."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    count = redis.incr(key)
    if count == 1:
        redis.expire(key, period)
    return count <= limit
