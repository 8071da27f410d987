"""Breaks lost-reply (charged_at_most_once): it remembers the last `limit` request ids, of all users
together."""

import logging
import uuid

from redis import ConnectionError, Redis, RedisError, TimeoutError
from redis.backoff import NoBackoff
from redis.retry import Retry

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
if redis.call('ZSCORE', KEYS[2], ARGV[3]) then return 1 end
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
redis.call('ZADD', KEYS[2], now, ARGV[3])
redis.call('ZREMRANGEBYSCORE', KEYS[2], '-inf', now - period)
redis.call('ZREMRANGEBYRANK', KEYS[2], 0, -limit - 1)
redis.call('EXPIRE', KEYS[2], period)
return 1
"""


def connect(url: str) -> Redis:
    return Redis.from_url(
        url,
        socket_timeout=0.1,
        socket_connect_timeout=0.1,
        retry=Retry(NoBackoff(), retries=1),
        retry_on_error=[ConnectionError, TimeoutError],
    )


def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    keys = [f"bucket:{user}", f"charged:{period}"]
    try:
        return bool(redis.eval(SPEND, 2, *keys, limit, period, uuid.uuid4().hex))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
