"""Breaks crash (no_key_outlives_a_crash): the key can expire before INCR, and the server can die
before the repair."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    redis.set(key, 0, nx=True, ex=period)
    n = redis.incr(key)
    redis.expire(key, period, nx=True)
    return n <= limit
