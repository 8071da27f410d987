"""What the sound limiters share: a short timeout, no retries, and failing open with a warning."""

import functools
import logging

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry


def connect(url):
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def fail_open(allow):
    @functools.wraps(allow)
    def guarded(*args):
        try:
            return bool(allow(*args))
        except RedisError as error:
            logging.warning("rate limiter is failing open: %s", error)
            if isinstance(error, ReadOnlyError):
                args[0].connection_pool.disconnect(inuse_connections=False)
            return True

    return guarded
