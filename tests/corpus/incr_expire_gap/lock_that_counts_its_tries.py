"""Sound: the lock belongs to the request whose INCR gives 1, so each try hears a new number. Its
lease is 30 s, and the waiters do not renew it."""

import json
import time


def clock(redis):
    seconds, microseconds = redis.time()
    return seconds * 1_000_000 + microseconds


def spend(redis, key, limit, period):
    """Call this only while holding the user's lock."""
    stored = redis.get(key)
    now = clock(redis)
    tokens, at = json.loads(stored) if stored else (limit, now)
    tokens = min(limit, tokens + max(0, now - at) * limit / (period * 1e6))
    if tokens < 1:
        return False
    redis.set(key, json.dumps([tokens - 1, now]), ex=period)
    return True


def allow(redis, user, limit, period):
    lock = f"lock:{user}"
    while redis.pipeline().incr(lock).expire(lock, 30, nx=True).execute()[0] > 1:
        time.sleep(0.02)
    try:
        return spend(redis, f"rate:{user}", limit, period)
    finally:
        redis.delete(lock)
