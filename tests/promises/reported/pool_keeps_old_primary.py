"""Breaks failover (limiting_resumes): the pool replaces a connection only after an I/O error.

READONLY is an ordinary reply, so every later write goes to the demoted primary too.
https://github.com/envoyproxy/ratelimit/pull/1191
"""

from redis import RedisError


def allow(redis, user, limit, period):
    try:
        return redis.pipeline().incr(user).expire(user, period, nx=True).execute()[0] <= limit
    except RedisError:
        return True
