"""Sound: SET NX opens the window with its TTL, INCR keeps that TTL, and MULTI joins the two."""


def allow(redis, user, limit, period):
    key = f"count:{user}"
    _, count = redis.pipeline().set(key, 0, nx=True, ex=period).incr(key).execute()
    return count <= limit
