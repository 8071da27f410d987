"""Sound: a lock guards the limiter's own state, and is never held while Redis is asked."""

import logging
import threading
import time

from bucket import connect, spend
from redis import ReadOnlyError, RedisError

__all__ = ["allow", "connect"]

lock, skip_until = threading.Lock(), 0.0


def allow(redis, user, limit, period):
    global skip_until
    with lock:
        if time.monotonic() < skip_until:
            return True
    try:
        return spend(redis, user, limit, period)
    except RedisError as error:
        with lock:
            skip_until = time.monotonic() + 1
        logging.warning("rate limiter is failing open: %s", error)
        if isinstance(error, ReadOnlyError):
            redis.connection_pool.disconnect(inuse_connections=False)
        return True
