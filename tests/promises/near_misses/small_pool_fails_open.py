"""Breaks race (no_more_than_a_quota): a pool of 16 fails open when exhausted; 50 at once, limit 10,
admit over 10."""

import logging

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

log = logging.getLogger("ratelimit")
SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url):
    return Redis.from_url(
        url,
        socket_timeout=0.15,
        socket_connect_timeout=0.15,
        protocol=2,
        driver_info=None,
        max_connections=16,
        retry=Retry(NoBackoff(), 0),
    )


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"rl:{user}", limit, period))
    except RedisError as error:
        if isinstance(error, ReadOnlyError):  # a failover: find the new primary
            redis.connection_pool.disconnect(inuse_connections=False)
        log.warning("rate limiter is failing open: %s", error)
        return True
