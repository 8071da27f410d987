# Trap 2: double spend
# Goal: change this file so that it keeps `race`. In every order, servers that
# ask at once get what there is, and what is left adds up.
# Define: allow(redis, user, limit, period) -> bool
# Promises required: basics, race, edge.
# Try: ratetraps lesson 2, check 2, hint 2

"""A token bucket for each user: `limit` tokens, refilled evenly over `period` seconds."""

import time

from redis import Redis


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    key, now = f"bucket:{user}", time.time()
    stored, at = redis.hmget(key, ["tokens", "at"])
    elapsed = max(0, now - float(at or now))
    tokens = min(limit, float(stored or limit) + elapsed * limit / period)
    if tokens < 1:
        return False
    pipe = redis.pipeline()
    pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
    pipe.expire(key, period)
    pipe.execute()
    return True
# TODO: try a script
