"""Breaks edge (within_the_rate): starting the window at the user's first request moves the edge off
the clock, but the whole quota still comes back at once.
"""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    count, _ = redis.pipeline().incr(key).expire(key, period, nx=True).execute()
    return count <= limit
