"""Sound: a list of the last `limit` admissions, in milliseconds."""

import time


def allow(redis, user, limit, period):
    now = int(time.time() * 1000)
    oldest = redis.lindex(user, limit - 1)
    if oldest and now - int(oldest) <= period * 1000:
        return False
    redis.pipeline().lpush(user, now).ltrim(user, 0, limit - 1).expire(user, period).execute()
    return True
