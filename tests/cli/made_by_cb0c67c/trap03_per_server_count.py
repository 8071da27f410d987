# Trap 3: per-server count
# Goal: change this file so that it keeps `shared`. Four servers together admit
# what one would.
# Define: allow(redis, user, limit, period) -> bool
# Promises required: basics, shared, edge, race.
# Try: ratetraps lesson 3, check 3, hint 3

"""A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds."""

import threading
import time

from redis import Redis

buckets: dict[str, tuple[float, float]] = {}
lock = threading.Lock()


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    with lock:
        now = time.monotonic()
        stored, at = buckets.get(user, (limit, now))
        tokens = min(limit, stored + (now - at) * limit / period)
        if tokens < 1:
            return False
        buckets[user] = (tokens - 1, now)
        return True
