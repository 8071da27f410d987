"""Breaks outage (admits_under_the_limit): the fallback in memory is built once, with the limit of
the first user who needs it."""

import logging
import threading
import time

from redis import Redis, RedisError

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


class LocalBuckets:
    def __init__(self, limit: int, period: int) -> None:
        self.limit, self.rate = limit, limit / period
        self.buckets: dict[str, tuple[float, float]] = {}
        self.lock = threading.Lock()

    def spend(self, user: str) -> bool:
        with self.lock:
            now = time.monotonic()
            stored, at = self.buckets.get(user, (self.limit, now))
            tokens = min(self.limit, stored + (now - at) * self.rate)
            if tokens < 1:
                return False
            self.buckets[user] = (tokens - 1, now)
            return True


fallback = None


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    global fallback
    try:
        return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        if fallback is None:
            fallback = LocalBuckets(limit, period)
        return fallback.spend(user)
