"""Breaks retry-after (no_more_than_a_quota): the waits are right, but two servers can spend the
same token."""

import math
import time


def check(redis, user, limit, period):
    now = time.time()
    full_at = max(now, float(redis.get(user) or 0)) + period / limit
    if (wait := full_at - period - now) > 0.0001:
        return False, math.ceil(wait)
    redis.set(user, full_at, ex=period)
    return True, 0
