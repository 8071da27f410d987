"""Sound: an async sliding counter, under WATCH."""

import time


async def allow(redis, user, limit, period, cost):
    window, elapsed = divmod(time.time(), period)
    current, previous = (f"count:{{{user}}}:{window - back:.0f}" for back in (0, 1))

    async def spend(pipe):
        counts = [int(count or 0) for count in await pipe.mget(current, previous)]
        if counts[0] + counts[1] * (1 - elapsed / period) + cost > limit:
            return False
        pipe.multi()
        pipe.incrby(current, cost).expire(current, 2 * period)
        return True

    return await redis.transaction(spend, current, value_from_callable=True)
