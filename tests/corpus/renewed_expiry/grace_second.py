"""Breaks steady (even_traffic_is_admitted): the window lasts period + 1 s; 8 a second at 20/2 s is
refused."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    ttl = period + 1  # never lapse before the window is over
    return redis.pipeline().incr(key).expire(key, ttl, nx=True).execute()[0] <= limit
