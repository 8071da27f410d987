"""Breaks crash (no_key_outlives_a_crash): the key expires just before INCR, which brings it back
without a TTL.

That cause is what the reporter suspects.
https://github.com/Tabcorp/redis-rate-limiter/issues/1
"""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    redis.set(key, 0, ex=period, nx=True)
    return redis.incr(key) <= limit
