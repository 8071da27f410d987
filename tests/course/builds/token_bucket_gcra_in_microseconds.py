"""Sound: GCRA in whole microseconds, in plain commands."""

import time


def allow(redis, user, limit, period):
    now, increment = time.time_ns() // 1000, period * 1_000_000 // limit
    due = max(int(redis.get(user) or 0), now) + increment
    if due - now > period * 1_000_000:
        return False, (due - now) / 1e6 - period
    redis.set(user, due, px=(due - now) // 1000 + 1)
    return True, 0
