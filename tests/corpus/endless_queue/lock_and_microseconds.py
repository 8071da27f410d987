"""Sound: whole microseconds, read and written under a lock in Redis."""

import time


def enqueue(redis, user, limit, period, max_wait):
    with redis.lock(f"lock:{user}", timeout=5):
        key, now = f"free-at:{user}", time.time_ns() // 1000
        wait = max(0, int(redis.get(key) or 0) - now)
        if wait > max_wait * 1e6:
            return None
        busy = wait + period * 10**6 // limit
        redis.set(key, now + busy, px=busy // 1000 + 1)
        return wait / 1e6
