"""Sound: one fixed window's count is compared with both limits."""

import logging
import time


def allow(redis, user, limit, period, dark_limit):
    key = f"count:{user}:{int(time.time() // period)}"
    count, _ = redis.pipeline().incr(key).expire(key, period).execute()
    if dark_limit < count <= limit:
        logging.warning("the new limit would refuse %s", user)
    return count <= limit
