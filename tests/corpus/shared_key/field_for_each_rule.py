"""Sound: a hash for each user and window on the clock, with a field for each rule."""

import time


async def allow(redis, rule, user, limit, period):
    key = f"counts:{period}:{int(time.time() // period)}:{user}"
    count, _ = await redis.pipeline().hincrby(key, rule).expire(key, period).execute()
    return count <= limit
