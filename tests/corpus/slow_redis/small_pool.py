"""Breaks stall (answers_in_time): 50 threads queue for 8 connections at 0.15 s each; the last waits
over 0.9 s."""

import logging

from redis import BlockingConnectionPool, Redis, RedisError
from redis.backoff import NoBackoff
from redis.retry import Retry

SCRIPT = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local t = redis.call('TIME')
local now = t[1] + t[2] / 1e6
local b = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local tokens = math.min(limit, (b[1] or limit) + math.max(0, now - (b[2] or now)) * limit / period)
if tokens < 1 then return 0 end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def connect(url):
    pool = BlockingConnectionPool.from_url(
        url,
        max_connections=8,
        timeout=2,
        socket_timeout=0.15,
        socket_connect_timeout=0.15,
        retry=Retry(NoBackoff(), 0),
    )
    return Redis(connection_pool=pool)


def allow(redis, user, limit, period):
    try:
        return bool(redis.eval(SCRIPT, 1, f"rl:{user}", limit, period))
    except RedisError as error:
        logging.warning("limiter is failing open: %s", error)
        return True
