"""Sound: inside MULTI, the key cannot expire between SET and INCR."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    _, count = redis.pipeline().set(key, 0, nx=True, ex=period).incr(key).execute()
    return count <= limit
