"""Breaks queue (turns_are_evenly_spaced): each gap is rounded down, so 300 a second are served at
333."""

import time


def enqueue(redis, user, limit, period, max_wait):
    with redis.lock(f"lock:{user}", timeout=5):
        key, now = f"free-at:{user}", time.time_ns() // 1_000_000
        wait = max(0, int(redis.get(key) or 0) - now)
        if wait > max_wait * 1000:
            return None
        busy = wait + period * 1000 // limit
        redis.set(key, now + busy, px=busy)
        return wait / 1000
