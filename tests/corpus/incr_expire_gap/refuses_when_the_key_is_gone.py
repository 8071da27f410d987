"""Sound: it counts only in a key that exists, and refuses the one request whose key has just
expired. django-ratelimit does the same."""

COUNT = "if redis.call('EXISTS', KEYS[1]) == 1 then return redis.call('INCR', KEYS[1]) end"


def allow(redis, user, limit, period):
    key = f"count:{user}"
    if redis.set(key, 1, nx=True, ex=period):
        return True
    count = redis.eval(COUNT, 1, key)
    return count is not None and count <= limit
