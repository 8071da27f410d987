"""Breaks stall (answers_in_time): a blocking client inside `async def` holds up every other
request."""

from bucket import connect, spend
from redis import RedisError

__all__ = ["allow", "connect"]


async def allow(redis, user, limit, period):
    try:
        return spend(redis, user, limit, period)
    except RedisError:
        return True
