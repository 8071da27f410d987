"""Sound: a blocking client in a thread, with a deadline on the event loop."""

import asyncio
import logging

from bucket import spend
from redis import ReadOnlyError, Redis, RedisError


def connect(url):
    return Redis.from_url(url, retry=None)


async def allow(redis, user, limit, period):
    try:
        return await asyncio.wait_for(asyncio.to_thread(spend, redis, user, limit, period), 0.1)
    except (RedisError, TimeoutError) as error:
        logging.warning("rate limiter is failing open: %r", error)
        if isinstance(error, ReadOnlyError):
            redis.connection_pool.disconnect(inuse_connections=False)
        return True
