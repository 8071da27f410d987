"""Breaks apart (a_whole_quota): nothing ends the length, so it runs into a name that starts with a
digit."""


def allow(redis, rule, user, limit, period):
    key = f"count:{len(rule)}{rule}:{user}"
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit
