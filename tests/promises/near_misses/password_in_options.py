"""Breaks alert (no_password_is_logged): the warning lists the client's options, with the password
of redis://:pw@host."""

import logging

from redis import ReadOnlyError, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

log = logging.getLogger("ratelimit")
SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1e6 + time[2]
local gap = math.floor(period * 1e6 / limit)
local due = math.max(now, tonumber(redis.call('GET', KEYS[1]) or 0)) + gap
if due - now > limit * gap then return 0 end
redis.call('SET', KEYS[1], string.format('%.0f', due), 'EX', period + 1)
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
        options = redis.connection_pool.connection_kwargs
        where = {k: v for k, v in options.items() if isinstance(v, (str, int))}
        log.warning("rate limiter is failing open: %s (%s)", error, where)
        return True
