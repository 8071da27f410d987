"""Breaks crash (nobody_is_locked_out): each try for the lock sets its TTL again. A request gives up
after 4 s, but the next one keeps a dead server's lock alive."""

import json
import time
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
    deadline = time.monotonic() + 4
    while not redis.pipeline().setnx(lock, owner).expire(lock, 10).execute()[0]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    try:
        return spend(redis, f"rate:{user}", limit, period)
    finally:
        redis.eval(RELEASE, 1, lock, owner)
