"""Breaks apart (a_whole_quota): a user's rules are fields of one hash, and so share its expiry."""


def allow(redis, rule, user, limit, period):
    key = f"counts:{user}"
    return redis.pipeline().hincrby(key, rule).expire(key, period, nx=True).execute()[0] <= limit
