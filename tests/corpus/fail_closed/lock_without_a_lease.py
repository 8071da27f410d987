"""Breaks outage (every_request_is_answered): its lock has no lease. If Redis fails before the
release, that user's later requests wait for ever."""

import time

from redis import Redis, RedisError


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        with redis.lock(f"lock:{user}", sleep=0.01):
            now = time.time()
            stored, at = redis.hmget(f"bucket:{user}", ["tokens", "at"])
            earned = (now - float(at or now)) * limit / period
            tokens = min(limit, float(stored or limit) + earned)
            if tokens >= 1:
                redis.hset(f"bucket:{user}", mapping={"tokens": tokens - 1, "at": now})
            return tokens >= 1
    except RedisError:
        return True
