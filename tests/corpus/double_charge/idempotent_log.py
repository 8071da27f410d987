"""Sound: the log holds request ids, so a resent request finds itself there."""

import logging
import uuid

from redis import ConnectionError, Redis, RedisError, TimeoutError
from redis.backoff import NoBackoff
from redis.retry import Retry

RECORD = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - period * 1000)
if redis.call('ZSCORE', KEYS[1], ARGV[3]) then return 1 end
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url):
    retry = Retry(NoBackoff(), retries=2)
    return Redis.from_url(
        url,
        socket_timeout=0.1,
        socket_connect_timeout=0.1,
        retry=retry,
        retry_on_error=[ConnectionError, TimeoutError],
    )


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(RECORD, 1, f"log:{user}", limit, period, uuid.uuid4().hex))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
