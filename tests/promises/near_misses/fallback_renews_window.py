"""Breaks outage (admits_under_the_limit): each hit renews the local window; 10 a minute, asked 5,
is refused after 2 min."""

import logging
import time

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
local = {}


def connect(url):
    return Redis.from_url(
        url,
        socket_timeout=0.15,
        socket_connect_timeout=0.15,
        protocol=2,
        driver_info=None,
        retry=Retry(NoBackoff(), 0),
    )


def allow_locally(user, limit, period):
    now = time.monotonic()
    count, ends = local.pop(user, (0, now))
    if now >= ends:
        count = 0
    if len(local) > 100_000:
        local.clear()
    local[user] = (count + 1, now + period) if count < limit else (count, ends)
    return count < limit


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"rl:{user}", limit, period))
    except RedisError as error:
        if isinstance(error, ReadOnlyError):  # a failover: find the new primary
            redis.connection_pool.disconnect(inuse_connections=False)
        log.warning("rate limiter is counting locally: %s", error)
        return allow_locally(user, limit, period)
