"""Sound: each user's windows are on the clock, with an offset of their own. No Lua."""

import zlib


def allow(redis, user, limit, period):
    seconds, _ = redis.time()
    window = (seconds + zlib.crc32(user.encode())) // period
    key = f"count:{user}:{window}"
    return redis.pipeline().incr(key).expire(key, period).execute()[0] <= limit
