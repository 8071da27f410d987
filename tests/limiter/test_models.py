"""Each algorithm against a plain model in exact arithmetic, in Redis and in memory.

Everything in a decision is checked against the room that the models have: a retry must fit when it
says, and not a moment sooner.
"""

import math
from fractions import Fraction

import pytest

import ratetraps.limiter as real
from limiter_models import MODELS, real_rule
from limiters import PATIENT

hypothesis = pytest.importorskip("hypothesis")
st = hypothesis.strategies
MICROSECOND = Fraction(1, 10**6)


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
        rules = [real_rule(*each, name=str(number)) for number, each in enumerate(settings)]
        capacity = min(model.capacity for model in models)
        with real.Limiter(nowhere if away else url, *rules, timeout=PATIENT) as limiter:
            for pause, size in requests:
                clock.wait(pause * rules[0].period)
                cost = max(1, math.floor(size * capacity))
                foreseen, decision = limiter.peek("ana", cost), limiter.hit("ana", cost)
                assert (foreseen.allowed, decision.without_redis) == (decision.allowed, away)
                check(
                    decision._asdict(),
                    models,
                    rules.index(decision.rule),
                    clock.now * MICROSECOND,
                    cost,
                )
        assert all(clock.keys().values())

    return compare


def check(decision, models, reported, now, cost):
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

    def remaining(model):
        """A queue may have more free places than the limit that it reports."""
        return max(0, min(math.floor(model.room(now)), getattr(model, "limit", math.inf)))

    assert decision["remaining"] == min(map(remaining, models))
    tightest, reset = models[reported], Fraction(decision["reset_after"])
    if decision["retry_after"] in (0, math.inf):
        assert remaining(tightest) == decision["remaining"]
    else:
        assert decision["retry_after"] <= decision["reset_after"]
    assert decision["limit"] == getattr(tightest, "limit", tightest.capacity)
    assert tightest.room(now + reset + MICROSECOND) == tightest.capacity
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
