"""Breaks lost-reply (charged_at_most_once): at 600/60 s, half drained, the 100 ms receipt is gone
by the resend."""

import logging
import uuid

from redis import ConnectionError, Redis, RedisError, TimeoutError
from redis.backoff import NoBackoff
from redis.retry import Retry

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
if redis.call('EXISTS', KEYS[2]) == 1 then return 1 end
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
redis.call('SET', KEYS[2], 1, 'PX', math.ceil(period * 1000 / limit))
return 1
"""


def connect(url):
    return Redis.from_url(
        url,
        socket_timeout=0.15,
        socket_connect_timeout=0.15,
        retry=Retry(NoBackoff(), 1),
        retry_on_error=[ConnectionError, TimeoutError],
    )


def allow(redis, user, limit, period):
    keys = f"rl:{user}", f"receipt:{uuid.uuid4().hex}"
    try:
        return bool(redis.eval(SCRIPT, 2, *keys, limit, period))
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        return True
