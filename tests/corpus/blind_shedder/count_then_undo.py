"""Breaks reserve (free_places_are_given): a request on its way to being shed holds the last
reserved place."""


def admit(redis, request, critical, capacity, reserve):
    if redis.incr("running") <= (capacity if critical else capacity - reserve):
        return True
    redis.decr("running")
    return False


def finish(redis, request, critical):
    redis.decr("running")
