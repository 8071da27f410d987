"""Breaks apart (no_more_than_a_quota): Python's hash() differs between servers, so each has its own
count."""


def allow(redis, rule, user, limit, period):
    key = f"count:{hash((rule, user))}"
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit
