"""Breaks race (every_request_is_answered): two requests take two locks in opposite orders, and each
waits for the other."""

import threading

from bucket import spend

locks = [threading.Lock(), threading.Lock()]


def allow(redis, user, limit, period):
    locks.reverse()
    first, second = locks
    with first:
        redis.exists("maintenance")
        with second:
            return spend(redis, user, limit, period)
