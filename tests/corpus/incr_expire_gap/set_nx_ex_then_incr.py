"""Breaks crash (no_key_outlives_a_crash): the key can expire between SET and INCR, and INCR then
makes one with no TTL."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    redis.set(key, 0, nx=True, ex=period)
    return redis.incr(key) <= limit
