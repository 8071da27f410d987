"""It never answers while Redis is down, and never logs."""

import time

from redis import RedisError


def allow(redis, user, limit, period):
    while True:
        try:
            count, _ = redis.pipeline().incr(user).expire(user, period, nx=True).execute()
            return count <= limit
        except RedisError:
            time.sleep(1)
