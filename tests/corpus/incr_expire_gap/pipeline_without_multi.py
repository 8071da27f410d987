"""Breaks crash (no_key_outlives_a_crash): without MULTI the commands only travel together. Redis
may get just the first."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    pipe = redis.pipeline(transaction=False)
    count, _ = pipe.incr(key).expire(key, period, nx=True).execute()
    return count <= limit
