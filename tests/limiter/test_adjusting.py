"""peek, refund, reset and a cost of 0, in Redis and in memory."""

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


@pytest.fixture(params=["in Redis", "in memory"])
def place(request, clock, url, nowhere):
    return url if request.param == "in Redis" else nowhere


@both
def test_a_login_limit_can_count_failures_and_reset_on_success(kind, place, url):
    with opened(kind, place, *RULES) as limiter:
        for user in ["ana"] * 5 + ["ben"]:
            assert limiter.peek(user)
            limiter.hit(user)
        assert (limiter.peek("ana").allowed, limiter.peek("ana").retry_after > 0) == (False, True)
        assert limiter.reset("ana") == (place == url)
        assert [limiter.peek(user).remaining for user in ("ana", "ben")] == [5, 4]


@both
def test_a_refund_reaches_every_rule_of_the_request_and_no_other(kind, place, url):
    with opened(kind, place, *RULES) as limiter:
        limiter.hit("ana", 4)
        assert limiter.refund("ana", 3, rules=RULES[1:]) == (place == url)
        assert [limiter.peek("ana", rules=[rule]).remaining for rule in RULES] == [1, 4, 4, 4, 4]


@every_rule
def test_a_refund_never_gives_more_than_the_whole_quota(place, clock, rule):
    with opened(Limiter, place, rule) as limiter:
        limiter.refund("ana")
        assert clock.keys() == {}
        limiter.hit("ana", 3)
        left = [(limiter.refund("ana", 2), limiter.peek("ana").remaining)[1] for _ in range(3)]
        assert left == [4, 5, 5]
        assert [limiter.hit("ana").allowed for _ in range(6)] == [True] * 5 + [False]
        with pytest.raises(ValueError, match="never charged"):
            limiter.refund("ana", 6)


def test_a_refund_reaches_into_a_counters_previous_window(place, clock):
    with opened(Limiter, place, SlidingCounter(5, DAY)) as limiter:
        limiter.hit("ana", 4)
        clock.wait(DAY)
        limiter.hit("ana")
        limiter.refund("ana", 3)
        assert limiter.peek("ana").remaining == 3


@every_rule
def test_a_refund_keeps_the_expiry(url, admin, rule):
    with opened(Limiter, url, rule) as limiter:
        limiter.hit("ana", 3)
        limiter.refund("ana")
    assert [admin.pttl(key) > 0 for key in admin.scan_iter()] == [True]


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
        limiter.hit("ana", 3)
        peeks = [limiter.peek("ana") for _ in range(3)]
        assert [(d.allowed, d.would_refuse) for d in peeks] == [(0, 0), (1, 1), (1, 0)]
        assert (limiter.reset("ana"), limiter.refund("ana")) == (True, True)  # off: nothing done
        assert not limiter.peek("ana")
    assert len(heard) == 1
