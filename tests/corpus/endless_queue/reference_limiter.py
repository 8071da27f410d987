"""Sound: the reference limiter's leaky bucket, with as many places as drain in max_wait."""

from functools import cache

from ratetraps.limiter import LeakyBucket, Limiter


def connect(url):
    return cache(lambda limit, period, queue: Limiter(url, LeakyBucket(limit, period, queue)))


def enqueue(limiter, user, limit, period, max_wait):
    decision = limiter(limit, period, int(max_wait * limit / period)).hit(user)
    return decision.wait if decision.allowed else None
