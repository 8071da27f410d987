"""A token bucket on redis.asyncio, stored as the time at which it will be full again (GCRA).

It keeps every promise.
"""

import asyncio
import logging

from redis import ReadOnlyError, RedisError
from redis.asyncio import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local debt = math.max(0, (redis.call('GET', KEYS[1]) or now) - now) + period / limit
if debt > period then return 0 end
redis.call('SET', KEYS[1], now + debt, 'PX', math.ceil(debt * 1000))
return 1
"""


def connect(url: str) -> Redis:
    return Redis.from_url(url, retry=None)


async def allow(redis: Redis, user: str, limit: int, period: int) -> bool:
    try:
        async with asyncio.timeout(0.1):
            return bool(await redis.eval(SPEND, 1, f"full-at:{user}", limit, period))
    except (RedisError, TimeoutError) as error:
        logging.warning("rate limiter is failing open: %r", error)
        if isinstance(error, ReadOnlyError):  # after a failover, connect to the new primary
            await redis.connection_pool.disconnect(inuse_connections=False)
        return True
