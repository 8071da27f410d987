"""Breaks retry-after (no_more_than_a_quota): the waits are right, but each server has a bucket of
its own."""

import math
import time

buckets = {}


def check(redis, user, limit, period):
    now = time.time()
    full_at = max(now, buckets.get(user, 0)) + period / limit
    if (wait := full_at - period - now) > 0.0001:
        return False, math.ceil(wait)
    buckets[user] = full_at
    return True, 0
