"""Breaks cost (a_whole_quota): until the refund, a request that fits finds no room."""


def allow(redis, user, limit, period, cost):
    key = f"count:{user}"
    count, _ = redis.pipeline().incrby(key, cost).expire(key, period, nx=True).execute()
    if count > limit:
        redis.decrby(key, cost)
    return count <= limit
