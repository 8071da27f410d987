"""Breaks stall (answers_in_time): each request waits out the timeouts of all that are ahead of it
for the lock."""

import threading

from bucket import connect, spend
from redis import RedisError

__all__ = ["allow", "connect"]

lock = threading.Lock()


def allow(redis, user, limit, period):
    try:
        with lock:
            return spend(redis, user, limit, period)
    except RedisError:
        return True
