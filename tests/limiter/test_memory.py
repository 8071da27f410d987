"""While Redis is away, a process goes on from what Redis last told it, in bounded memory."""

import tracemalloc

import pytest

from limiters import DAY, both, opened
from ratetraps.limiter import (
    FixedWindow,
    LeakyBucket,
    Limiter,
    SlidingCounter,
    SlidingLog,
    TokenBucket,
    memory,
    store,
)
from ratetraps.limiter.plan import Plan

RULES = [kind(100, DAY) for kind in (TokenBucket, FixedWindow, SlidingCounter, SlidingLog)]
RULES.append(LeakyBucket(100, DAY, queue=99))
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)


def flood(limiter, user="ana"):
    """How many of 120 requests get in without Redis."""
    decisions = [limiter.hit(user) for _ in range(120)]
    assert all(decision.without_redis for decision in decisions)
    return sum(map(bool, decisions))


@both
@every_rule
def test_a_user_gets_only_what_was_left(kind, network, clock, rule):
    with opened(kind, network.url, rule) as limiter, opened(kind, network.url, rule) as other:
        other.hit("ana", 100), other.hit("ben", 69)
        assert (bool(limiter.hit("ana")), limiter.hit("ben").remaining) == (False, 30)
        network.fault = "hang up"
        assert [flood(limiter, user) for user in ("ana", "ben", "new")] == [0, 30, 100]


@every_rule
@pytest.mark.parametrize("days", [0.3, 0.95, 1.2, 3])
def test_the_quota_comes_back_as_in_redis_and_never_later(url, network, clock, rule, days):
    clock.step(12345.678)  # Redis's clock is not this machine's
    with opened(Limiter, network.url, rule) as limiter, opened(Limiter, url, rule) as direct:
        for _ in range(100):
            clock.wait(100)
            limiter.hit("ana")
        network.fault = "hang up"
        clock.wait(days * DAY)
        in_redis = direct.peek("ana").remaining
        slack = 13 if isinstance(rule, SlidingLog) else 0  # Redis sums a log up in eighths
        assert in_redis <= flood(limiter) <= in_redis + slack


@every_rule
def test_many_short_outages_do_not_each_give_the_rest_of_the_quota(network, clock, rule):
    with opened(Limiter, network.url, rule) as limiter:
        extra = []
        for _ in range(3):
            network.fault = None
            assert not limiter.hit("ana").without_redis
            network.fault = "hang up"
            extra.append(flood(limiter))
    assert extra == [99, 0, 0]


def test_a_reset_or_a_refund_counts_in_a_later_outage(network, clock):
    with opened(Limiter, network.url, FixedWindow(100, DAY)) as limiter:
        limiter.settle(limiter.hit("ana", 100), 60)
        limiter.hit("ben", 100)
        limiter.reset("ben")
        network.fault = "hang up"
        assert [flood(limiter, user) for user in ("ana", "ben")] == [40, 100]


class Process:
    """The memory of one process, with no client around it."""

    def __init__(self, rule):
        self._memory, self._plan = memory.Memory(), Plan([rule], 1, b"", b"", "charge")

    def hit(self, user):
        return self._memory.run(self._plan, self._plan.keys(user))[1]


@every_rule
def test_a_flood_of_new_users_does_not_push_out_one_near_the_limit(rule, clock, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 100_000)
    process = Process(rule)
    assert all(process.hit("ana") for _ in range(90))
    tracemalloc.start()
    try:
        assert all(process.hit(f"user {number}") for number in range(2000))
        assert tracemalloc.get_traced_memory()[0] < 110_000
    finally:
        tracemalloc.stop()
    assert sum(process.hit("ana") for _ in range(50)) == 10


def test_users_who_were_at_the_limit_long_ago_leave_room_for_new_ones(clock, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 100_000)
    process = Process(TokenBucket(4, DAY))
    assert all(process.hit(f"user {number}") for number in range(1000) for _ in range(4))
    assert [sum(process.hit(name) for name in "abcdefghij") for _ in range(5)] == [10] * 4 + [0]


def test_one_users_long_log_does_not_push_out_the_others(clock, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 100_000)
    process = Process(SlidingLog(3000, DAY))
    process.hit("ana")
    for number in range(3010):
        clock.elapsed += 20 * 10**6
        assert process.hit("busy") == (number < 3000)
    assert sum(process.hit("ana") for _ in range(3010)) == 2999
