"""Breaks stall (answers_in_time): after ten seconds of failure, each request runs a blocking health
check."""

import logging
import time

from redis import Redis as BlockingRedis
from redis.asyncio import Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import RedisError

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


health = None
failing_since = None


def connect(url: str) -> Redis:
    global health
    health = BlockingRedis.from_url(url, socket_timeout=0.1, socket_connect_timeout=0.1)
    return Redis.from_url(
        url, socket_timeout=0.1, socket_connect_timeout=0.1, retry=Retry(NoBackoff(), 0)
    )


async def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    global failing_since
    try:
        if failing_since is not None and time.monotonic() - failing_since > 10:
            health.ping()
        admitted = bool(await redis.eval(SPEND, 1, f"bucket:{user}", limit, period))
        failing_since = None
        return admitted
    except RedisError as error:
        if failing_since is None:
            failing_since = time.monotonic()
        logging.warning("rate limiter is failing open: %s", error)
        return True
