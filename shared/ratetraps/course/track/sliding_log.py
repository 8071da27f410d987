"""A sliding log for each user: the times of their admissions in the last `period` seconds."""

import logging
import uuid

from redis import Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url: str) -> Redis:
    retry = Retry(NoBackoff(), retries=0)
    return Redis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=retry)


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
