"""Sound: the previous window still counts, and fades as the current one goes by."""

import time


def allow(redis, user, limit, period):
    window, into = divmod(time.time(), period)
    key = f"count:{user}:{window}"
    previous, current = redis.mget(f"count:{user}:{window - 1}", key)
    if int(previous or 0) * (1 - into / period) + int(current or 0) >= limit:
        return False
    redis.pipeline().incr(key).expire(key, 2 * period).execute()
    return True
