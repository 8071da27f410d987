"""Sound: two reference limiters, of which the dark one sees only what the other admits."""

import logging
from functools import cache

from ratetraps.limiter import Limiter, TokenBucket

# The limiter's own log has one line a minute. This trap wants one for each request.
logging.getLogger("ratetraps.limiter.dark").setLevel(logging.ERROR)


def report(name, user, decision):
    if decision.would_refuse:
        logging.warning("%s would refuse %s", name, user)


def connect(url):
    @cache
    def limiter(mode, limit, period):
        # The name keeps the two counts apart when the limits are equal.
        return Limiter(url, TokenBucket(limit, period), name=mode, mode=mode, on_decision=report)

    return limiter


def allow(limiter, user, limit, period, dark_limit):
    if not limiter("enforce", limit, period).hit(user):
        return False
    return limiter("dark", dark_limit, period).hit(user).allowed
