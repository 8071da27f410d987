"""Sound: a window that a TTL ends, in plain commands, which also says how long to wait."""


def allow(redis, user, limit, period):
    redis.set(user, 0, px=period * 1000, nx=True)
    if redis.incr(user) <= limit:
        return True, 0
    return False, redis.pttl(user) / 1000
