"""Breaks race (no_more_than_a_quota): another thread replaces the user while this one waits for
Redis."""

from bucket import spend


def allow(redis, user, limit, period):
    global current
    current = user
    redis.exists("maintenance")
    return spend(redis, current, limit, period)
