"""The GCRA of pyrate-limiter, with one bucket for each user."""

from pyrate_limiter import GCRA, Limiter, Rate, RedisStateStore, SingleBucketFactory, StateBucket

limiters = {}


def allow(redis, user, limit, period):
    if (key := (user, limit, period)) not in limiters:
        store = RedisStateStore(redis, user)
        bucket = StateBucket([Rate(limit, period * 1000)], algorithm=GCRA(), store=store)
        limiters.setdefault(key, Limiter(SingleBucketFactory(bucket, schedule_leak=False)))
    return limiters[key].try_acquire(user, blocking=False)
