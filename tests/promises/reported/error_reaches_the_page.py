"""Breaks outage (no_exception): nothing catches the connection error, so each page fails with
Redis.

https://github.com/alisaifee/flask-limiter/issues/319
"""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    count, _ = redis.pipeline().incr(key).expire(key, period, nx=True).execute()
    return count <= limit
