"""Breaks crash (no_key_outlives_a_crash): the count is atomic, but the strikes of a user who floods
have the old gap."""


def allow(redis, user: str, limit: int, period: int) -> bool:
    key = f"count:{user}"
    count = redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0]
    if count == 20 * limit and redis.incr(f"strikes:{user}") == 1:
        redis.expire(f"strikes:{user}", 2 * period)
    return count <= limit
