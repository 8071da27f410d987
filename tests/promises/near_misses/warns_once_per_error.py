"""Breaks alert (each_outage_is_reported): each kind of error is logged once an hour, so a second
like outage is silent."""

import logging
import time

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

log = logging.getLogger("ratelimit")
SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2]) * 1e6
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local s = redis.call('HMGET', KEYS[1], 'start', 'this', 'last')
local start, this, last = tonumber(s[1] or now), tonumber(s[2] or 0), tonumber(s[3] or 0)
if now - start >= 2 * period then start, this, last = now, 0, 0
elseif now - start >= period then start, this, last = start + period, 0, this end
if math.floor(last * (1 - (now - start) / period)) + this >= limit then return 0 end
redis.call('HSET', KEYS[1], 'start', start, 'this', this + 1, 'last', last)
redis.call('EXPIRE', KEYS[1], 2 * ARGV[2])
return 1
"""
logged = {}


def connect(url):
    return Redis.from_url(
        url,
        socket_timeout=0.15,
        socket_connect_timeout=0.15,
        protocol=2,
        driver_info=None,
        retry=Retry(NoBackoff(), 0),
    )


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SPEND, 1, f"rl:{user}", limit, period))
    except RedisError as error:
        if isinstance(error, ReadOnlyError):  # a failover: find the new primary
            redis.connection_pool.disconnect(inuse_connections=False)
        now, kind = time.monotonic(), type(error)
        if now - logged.get(kind, float("-inf")) > 3600:
            logged[kind] = now
            log.warning("rate limiter is failing open: %s", error)
        return True
