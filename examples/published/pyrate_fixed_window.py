"""The fixed window of pyrate-limiter, with one bucket for each user."""

import time
from functools import lru_cache

from pyrate_limiter import FixedWindow, Limiter, Rate, RedisBucket, SingleBucketFactory

limiters = {}


@lru_cache(maxsize=1)  # runs once for each tick
def leak(tick):
    for limiter in list(limiters.values()):
        bucket = limiter.bucket_factory.bucket
        bucket.leak(bucket.now())


def allow(redis, user, limit, period):
    leak(time.time() // 10)  # in place of Limiter's thread, which does this every 10 s
    if (key := (user, limit, period)) not in limiters:
        bucket = RedisBucket.init([Rate(limit, period * 1000)], redis, user, FixedWindow())
        limiters.setdefault(key, Limiter(SingleBucketFactory(bucket, schedule_leak=False)))
    return limiters[key].try_acquire(user, blocking=False)
