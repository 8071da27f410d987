"""Breaks stall (answers_in_time): the client is async, but a crowd queues for two connections."""

import logging

from redis import RedisError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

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
    retry = Retry(NoBackoff(), retries=0)
    timeouts = {"socket_timeout": 0.1, "socket_connect_timeout": 0.1}
    pool = BlockingConnectionPool.from_url(url, max_connections=2, retry=retry, **timeouts)
    return Redis(connection_pool=pool)


async def allow(redis, user, limit, period):
    try:
        return bool(await redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
    except RedisError as error:
        logging.warning("rate limiter is failing open: %s", error)
        return True
