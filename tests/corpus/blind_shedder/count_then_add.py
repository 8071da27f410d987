"""Breaks reserve (the_reserve_is_kept): two servers both see the last ordinary place."""


def admit(redis, request, critical, capacity, reserve):
    if redis.scard("running") >= (capacity if critical else capacity - reserve):
        return False
    redis.sadd("running", request)
    return True


def finish(redis, request, critical):
    redis.srem("running", request)
