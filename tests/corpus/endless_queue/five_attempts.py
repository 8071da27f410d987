"""Breaks queue (free_turns_are_given): five lost WATCH rounds refuse; 50 at once, 100 a second,
max_wait 10, lose some."""

from redis import WatchError

ATTEMPTS = 5


def enqueue(redis, user, limit, period, max_wait):
    key, gap = f"next:{user}", -(-period * 10**9 // limit)
    with redis.pipeline() as pipe:
        for _ in range(ATTEMPTS):
            try:
                pipe.watch(key)
                stored = pipe.get(key)
                seconds, micros = pipe.time()
                now = seconds * 10**9 + micros * 1000
                wait = max(0, int(stored or 0) - now)
                if wait / 1e9 > max_wait:
                    return None
                pipe.multi()
                pipe.set(key, now + wait + gap, px=(wait + gap) // 10**6 + 1000)
                pipe.execute()
                return wait / 1e9
            except WatchError:
                continue
    return None
