"""A plain model of each algorithm, in exact arithmetic. It shares no code with the limiter.

A model says only how much room there is at a time, and how to use some.
"""

import math
from fractions import Fraction

import ratetraps.limiter as real


class TokenBucket:
    def __init__(self, limit, period, burst):
        # The time for one token is rounded up to a nanosecond.
        self.rate = Fraction(10**9, math.ceil(Fraction(period * 10**9, limit)))
        self.capacity = self.tokens = burst
        self.at = 0

    def room(self, now):
        return min(self.capacity, self.tokens + (now - self.at) * self.rate)

    def wait(self, now):
        return 0

    def use(self, now, cost):
        self.tokens, self.at = self.room(now) - cost, now


class LeakyBucket:
    def __init__(self, limit, period, queue):
        self.gap = Fraction(math.ceil(Fraction(period * 10**9, limit)), 10**9)
        self.capacity, self.free_at, self.limit = queue + 1, 0, limit

    def room(self, now):
        return self.capacity - self.wait(now) / self.gap

    def wait(self, now):
        return max(0, self.free_at - now)

    def use(self, now, cost):
        self.free_at = max(now, self.free_at) + cost * self.gap


class SlidingLog:
    def __init__(self, limit, period, _):
        self.capacity, self.period, self.uses = limit, period, []

    def weight(self, then, now):
        return now - then < self.period

    def room(self, now):
        return self.capacity - sum(cost * self.weight(then, now) for then, cost in self.uses)

    def wait(self, now):
        return 0

    def use(self, now, cost):
        self.uses.append((now, cost))


class FixedWindow(SlidingLog):
    def weight(self, then, now):
        return then // self.period == now // self.period


class SlidingCounter(SlidingLog):
    def weight(self, then, now):
        age = now // self.period - then // self.period
        return {0: 1, 1: 1 - now % self.period / self.period}.get(age, 0)


BUCKETS = [TokenBucket, LeakyBucket]
MODELS = [*BUCKETS, SlidingLog, FixedWindow, SlidingCounter]


def real_rule(kind, limit, period, size, name=""):
    """The limiter's rule for a model. `size` is a bucket's burst or queue."""
    return getattr(real, kind.__name__)(limit, period, *[size][: kind in BUCKETS], name=name)
