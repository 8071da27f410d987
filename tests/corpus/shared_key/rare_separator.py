"""Breaks apart (a_whole_quota): a name can contain a rare separator as well as a common one."""


def allow(redis, rule, user, limit, period):
    key = f"count:{rule}<=>{user}"
    return redis.pipeline().incr(key).expire(key, period, nx=True).execute()[0] <= limit
