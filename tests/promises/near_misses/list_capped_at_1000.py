"""Breaks basics (no_more_than_a_quota): the log is trimmed to 1,000 entries, so 1,500 an hour never
refuses."""

import logging

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

log = logging.getLogger("ratelimit")
SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local blocker = redis.call('LINDEX', KEYS[1], limit - 1)
if blocker and blocker + period * 1e6 > now then return 0 end
redis.call('LPUSH', KEYS[1], string.format('%.0f', now))
redis.call('LTRIM', KEYS[1], 0, math.min(limit, 1000) - 1)  -- no big keys
redis.call('EXPIRE', KEYS[1], period + 1)
return 1
"""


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
        log.warning("rate limiter is failing open: %s", error)
        return True
