"""Each algorithm against a plain model in exact arithmetic, in Redis and in memory.

A model says only how much room there is at a time, and how to use some. Everything else in a
decision is checked against that: a retry must fit when it says, and not a moment sooner.
"""

import math
from fractions import Fraction

import pytest

import ratetraps.limiter as real
from limiters import PATIENT

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies
MICROSECOND = Fraction(1, 10**6)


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
        self.capacity, self.free_at = queue + 1, 0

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
RATES = st.sampled_from(
    [(1, 86400), (7, 86400), (5, 3600), (100, 60), (1, 10), (3, 1), (9_999, 1), (10_000, 1)]
)
# Each request: the part of a period since the last, and its cost as a part of the capacity.
PARTS = st.sampled_from([0, 1e-4, 0.01, 0.3, 0.5, 1, 1.2]) | st.floats(0, 2.5)
REQUESTS = st.lists(st.tuples(PARTS, PARTS), min_size=5, max_size=25)
SETTINGS = hypothesis.settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=25,
    suppress_health_check=list(hypothesis.HealthCheck),
)


@pytest.fixture(params=["in Redis", "in memory"])
def compare(request, clock, url, nowhere):
    away = request.param == "in memory"

    def compare(settings, requests):
        clock.reset()
        models = [kind(*rest) for kind, *rest in settings]
        rules = [
            getattr(real, kind.__name__)(
                limit, period, *[size][: kind in BUCKETS], name=str(number)
            )
            for number, (kind, limit, period, size) in enumerate(settings)
        ]
        capacity = min(model.capacity for model in models)
        with real.Limiter(nowhere if away else url, *rules, timeout=PATIENT) as limiter:
            for pause, size in requests:
                clock.wait(pause * rules[0].period)
                cost = max(1, math.floor(size * capacity))
                foreseen, decision = limiter.peek("ana", cost), limiter.hit("ana", cost)
                assert (foreseen.allowed, decision.without_redis) == (decision.allowed, away)
                check(decision._asdict(), models, clock.now * MICROSECOND, cost)
        assert all(clock.keys().values())

    return compare


def check(decision, models, now, cost):
    def room(later=0):
        return min(model.room(now + later) for model in models)

    assert decision["allowed"] == (room() >= cost)
    if decision["allowed"]:
        assert decision["retry_after"] == 0
        assert decision["wait"] == pytest.approx(max(m.wait(now) for m in models), abs=1e-7)
        for model in models:
            model.use(now, cost)
    elif cost > min(model.capacity for model in models):
        assert decision["retry_after"] == math.inf
    else:
        retry = Fraction(decision["retry_after"])
        assert room(max(0, retry - 2 * MICROSECOND)) < cost <= room(retry + MICROSECOND)

    assert decision["remaining"] == max(0, math.floor(room()))
    tightest = min(models, key=lambda model: math.floor(model.room(now)))
    reset = Fraction(decision["reset_after"])
    assert decision["limit"] == tightest.room(now + reset + MICROSECOND) == tightest.capacity
    assert not reset or tightest.room(now + max(0, reset - MICROSECOND)) < tightest.capacity


@pytest.mark.parametrize("kind", MODELS)
@SETTINGS
@hypothesis.given(RATES, st.sampled_from([1, 2, 30]), REQUESTS)
def test_an_algorithm_agrees_with_its_model(compare, kind, rate, size, requests):
    compare([(kind, *rate, size * rate[0] // 2 + 1)], requests)


@SETTINGS
@hypothesis.given(
    st.lists(st.tuples(st.sampled_from(MODELS), RATES), min_size=2, max_size=3), REQUESTS
)
def test_several_rules_are_charged_together_or_not_at_all(compare, rules, requests):
    compare([(kind, *rate, rate[0]) for kind, rate in rules], requests)
