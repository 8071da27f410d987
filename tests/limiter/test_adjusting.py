"""peek, reset and a cost of 0, in Redis and in memory."""

import pytest

from limiters import DAY, both, opened
from ratetraps.limiter import (
    FixedWindow,
    LeakyBucket,
    Limiter,
    SlidingCounter,
    SlidingLog,
    TokenBucket,
)

RULES = [kind(5, DAY) for kind in (TokenBucket, FixedWindow, SlidingCounter, SlidingLog)]
RULES.append(LeakyBucket(5, DAY, queue=4))
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)


@both
def test_a_login_limit_can_count_failures_and_reset_on_success(kind, place, url):
    with opened(kind, place, *RULES) as limiter:
        for user in ["ana"] * 5 + ["ben"]:
            assert limiter.peek(user)
            limiter.hit(user)
        assert (limiter.peek("ana").allowed, limiter.peek("ana").retry_after > 0) == (False, True)
        assert limiter.reset("ana") == (place == url)
        assert [limiter.peek(user).remaining for user in ("ana", "ben")] == [5, 4]


@pytest.mark.parametrize("queue", [None, 0, 5, 500])
def test_a_leaky_bucket_reports_its_own_limit(place, queue):
    with opened(Limiter, place, LeakyBucket(100, 60, queue)) as limiter:
        for decision in limiter.peek("ana"), limiter.hit("ana"):
            assert decision.remaining <= decision.limit == 100


@every_rule
def test_a_cost_of_0_is_free_even_with_nothing_left(place, rule):
    with opened(Limiter, place, rule) as limiter:
        assert limiter.hit("ana", 0).remaining == 5
        limiter.hit("ana", 5)
        free = limiter.hit("ana", 0)
    assert (free.allowed, free.remaining, free.wait) == (True, 0, 0)


def test_a_cost_of_0_is_free_when_failing_closed(nowhere):
    with opened(Limiter, nowhere, fail_open=False) as limiter:
        assert [limiter.hit("ana", cost).allowed for cost in (0, 1)] == [True, False]


@both
def test_peek_follows_the_mode_but_is_not_counted(kind, url):
    heard, modes = [], iter(["enforce", "enforce", "dark", "off", "off", "off", "enforce"])
    options = {"mode": modes.__next__, "on_decision": lambda *call: heard.append(call)}
    with opened(kind, url, **options) as limiter:
        charged = limiter.hit("ana", 3)
        peeks = [limiter.peek("ana") for _ in range(3)]
        assert [(d.allowed, d.would_refuse) for d in peeks] == [(0, 0), (1, 1), (1, 0)]
        assert (limiter.reset("ana"), limiter.refund(charged)) == (True, False)  # off: nothing done
        assert not limiter.peek("ana")
    assert len(heard) == 1
