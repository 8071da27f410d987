"""Breaks model: each request renews the TTL that ends the window."""


def allow(redis, user, limit, period):
    return redis.pipeline().incr(user).expire(user, period).execute()[0] <= limit
