"""Sound: the reference limiter, with a named rule for each limit."""

from ratetraps.limiter import Limiter, TokenBucket


def connect(url):
    return Limiter(url, TokenBucket(1, 1))  # never used, since each request brings its own rules


def allow(limiter, user, limits, period):
    rules = [TokenBucket(limit, period, name=name) for name, limit in limits.items()]
    return limiter.hit(user, rules=rules).allowed
