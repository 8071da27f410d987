"""Named rules, such as "login" and "search", each with a counter for each user."""

import json
import logging

from redis import Redis


def allow(redis: Redis, rule: str, user: str, limit: int, period: int) -> bool:
    key = f"count:{limit}/{period}:{json.dumps([rule, user])}"
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    count: int = pipe.execute()[0]
    if count > limit:
        logging.info("rule %r refuses %r", rule, user)
    return count <= limit
