"""A fixed window for each user, which begins with their first request and ends with its TTL."""

import logging

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

COUNT = """
local count = redis.call('INCR', KEYS[1])
redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
return count <= tonumber(ARGV[1]) and 1 or 0
"""


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        return bool(redis.eval(COUNT, 1, f"count:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
