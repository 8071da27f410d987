"""Sound: the reference limiter's wait, rounded up as its middleware does."""

import math
from functools import cache

from ratetraps.limiter import Limiter, TokenBucket


def connect(url):
    return cache(lambda limit, period: Limiter(url, TokenBucket(limit, period)))


def check(limiter, user, limit, period):
    decision = limiter(limit, period).hit(user)
    return decision.allowed, math.ceil(decision.retry_after)
