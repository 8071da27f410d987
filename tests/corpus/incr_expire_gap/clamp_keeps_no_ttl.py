"""Breaks crash (no_key_outlives_a_crash): a flooded count is clamped by SET KEEPTTL, and the key
may just have expired."""


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"count:{user}"
    count = redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0]
    if count > limit + 100:
        redis.set(key, limit + 1, keepttl=True)
    return count <= limit
