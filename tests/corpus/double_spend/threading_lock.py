"""Breaks race (no_more_than_a_quota): each server is a process with a lock of its own, so nobody
ever waits."""

import threading
import time

lock = threading.Lock()


def allow(redis, user, limit, period):
    with lock:
        key, now = f"bucket:{user}", time.time()
        stored, at = redis.hmget(key, "tokens", "at")
        tokens = min(limit, float(stored or limit) + (now - float(at or now)) * limit / period)
        if tokens < 1:
            return False
        redis.hset(key, mapping={"tokens": tokens - 1, "at": now})
        return True
