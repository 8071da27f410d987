"""Breaks dark-launch (no_more_than_a_quota): two servers read the same count, so neither
refuses nor warns."""

import logging
import time


def allow(redis, user, limit, period, dark_limit):
    key = f"count:{user}:{int(time.time() // period)}"
    count = int(redis.get(key) or 0) + 1
    redis.set(key, count, ex=period)
    if dark_limit < count <= limit:
        logging.warning("the new limit would refuse %s", user)
    return count <= limit
