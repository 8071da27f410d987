"""Breaks race (a_whole_quota): it waits one second for the user's lock, and then refuses with
tokens left."""

import time
import uuid

UNLOCK = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end"


def allow(redis, user, limit, period):
    token, deadline = uuid.uuid4().hex, time.monotonic() + 1
    while not redis.set(f"lock:{user}", token, nx=True, ex=5):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    try:
        now, cost = time.time(), period / limit
        full_at = max(now, float(redis.get(f"full-at:{user}") or 0)) + cost
        if full_at - now > period + cost / 100:
            return False
        redis.set(f"full-at:{user}", repr(full_at), ex=period + 1)
        return True
    finally:
        redis.eval(UNLOCK, 1, f"lock:{user}", token)
