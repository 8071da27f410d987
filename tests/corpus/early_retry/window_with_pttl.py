"""Sound: a fixed window, whose wait is its TTL, rounded down, plus 1."""


def check(redis, user, limit, period):
    key = f"count:{user}"
    pipe = redis.pipeline().set(key, 0, nx=True, ex=period).incr(key).pttl(key)
    _, count, left = pipe.execute()
    return count <= limit, left // 1000 + 1
