"""Breaks all-or-none (a_crash_charges_all_or_none): a lock keeps other requests out, but a server
can die after it has charged only one limit."""


def allow(redis, user, limits, period):
    with redis.lock(f"lock:{user}", timeout=10, sleep=0.001):
        keys = {f"count:{name}:{user}": limit for name, limit in limits.items()}
        if any(int(redis.get(key) or 0) >= limit for key, limit in keys.items()):
            return False
        for key in keys:
            redis.pipeline().incr(key).expire(key, period, nx=True).execute()
        return True
