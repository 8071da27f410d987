"""The token bucket of pyrate-limiter, with one bucket for each user."""

from pyrate_limiter import (
    Limiter,
    Rate,
    RedisStateStore,
    SingleBucketFactory,
    StateBucket,
    TokenBucket,
)

limiters = {}


def allow(redis, user, limit, period):
    if (key := (user, limit, period)) not in limiters:
        store = RedisStateStore(redis, user)
        bucket = StateBucket([Rate(limit, period * 1000)], algorithm=TokenBucket(), store=store)
        limiters.setdefault(key, Limiter(SingleBucketFactory(bucket, schedule_leak=False)))
    return limiters[key].try_acquire(user, blocking=False)
