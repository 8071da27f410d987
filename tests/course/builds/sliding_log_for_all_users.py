"""Breaks model: all users share one log."""

import time

TIMES = []


def allow(redis, user, limit, period):
    if admitted := sum(then > time.time() - period for then in TIMES) < limit:
        TIMES.append(time.time())
    return admitted
