"""Breaks apart (a_whole_quota): colons are escaped, but the backslash that does it is not."""


def allow(redis, rule, user, limit, period):
    key = ":".join(name.replace(":", "\\:") for name in (rule, user))
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit
