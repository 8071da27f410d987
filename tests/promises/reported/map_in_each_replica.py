"""Breaks shared (no_more_than_a_quota): each replica counts in a map of its own.

https://github.com/stella/stella/pull/443
"""

import time

attempts = {}


def allow(redis, user, limit, period):
    now = time.time()
    recent = attempts[user] = [at for at in attempts.get(user, []) if at > now - period]
    if len(recent) >= limit:
        return False
    recent.append(now)
    return True
