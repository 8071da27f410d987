"""Sound: a lock with a lease of 30 s, taken by SETNX and EXPIRE NX in one transaction. The waiters
never sleep, and they do not renew the lease."""

import json
import uuid

RELEASE = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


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
    lock, owner = f"lock:{user}", uuid.uuid4().hex
    while not redis.pipeline().setnx(lock, owner).expire(lock, 30, nx=True).execute()[0]:
        pass
    try:
        return spend(redis, f"rate:{user}", limit, period)
    finally:
        redis.eval(RELEASE, 1, lock, owner)
