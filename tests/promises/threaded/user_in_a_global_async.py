"""Breaks race (no_more_than_a_quota): another task replaces the user at an await that does not even
reach Redis."""

import asyncio

from bucket import SPEND


async def allow(redis, user, limit, period):
    global current
    current = user
    await asyncio.sleep(0)
    return await redis.eval(SPEND, 1, current, limit, period)
