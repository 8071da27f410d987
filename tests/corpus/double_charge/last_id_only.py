"""Breaks lost-reply (charged_at_most_once): another request can replace the remembered id before
the resend."""

import logging
import uuid

from redis import ConnectionError, Redis, RedisError, TimeoutError
from redis.backoff import NoBackoff
from redis.retry import Retry

SPEND = """
if redis.call('HGET', KEYS[1], 'last') == ARGV[3] then return 1 end
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now, 'last', ARGV[3])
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
        return bool(redis.eval(SPEND, 1, f"bucket:{user}", limit, period, uuid.uuid4().hex))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
