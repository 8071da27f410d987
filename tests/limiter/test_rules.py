"""Settings, costs, keys and steps of Redis's clock."""

import math

import pytest
from redis.crc import key_slot

from ratetraps.limiter import (
    ConcurrencyLimiter,
    FixedWindow,
    LeakyBucket,
    Limiter,
    SlidingCounter,
    SlidingLog,
    TokenBucket,
)

KINDS = [TokenBucket, LeakyBucket, FixedWindow, SlidingCounter, SlidingLog]
DAY = 86400


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(
    ("limit", "period", "culprit"),
    [
        *((limit, 60, "limit") for limit in (0, -1, 1.5, "10", True, None, 10**12)),
        *((10, period, "period") for period in (0, -1, math.nan, math.inf, "60", 1e-9)),
    ],
)
def test_a_bad_setting_is_named(kind, limit, period, culprit):
    with pytest.raises(ValueError, match=f"{culprit} must be"):
        kind(limit, period)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda url: TokenBucket(10, 60, burst=0), "burst must be"),
        (lambda url: LeakyBucket(10, 60, queue=-1), "queue must be"),
        (lambda url: TokenBucket(1, DAY, burst=1000), "over a year"),
        (lambda url: TokenBucket(10**7, 1), "a million a second"),
        (lambda url: SlidingLog(10**6, DAY), "a log's limit must be"),
        (lambda url: Limiter(url), "one or more rules"),
        (lambda url: Limiter(url, "100/minute"), "one or more rules"),
        (lambda url: Limiter(url, TokenBucket(1, 60), TokenBucket(1, 60.0)), "given twice"),
        (lambda url: Limiter(url, TokenBucket(1, 60)).hit(7), "must be a str"),
    ],
)
def test_other_mistakes_are_named(url, make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make(url)


@pytest.mark.parametrize("kind", KINDS)
def test_a_bad_or_impossible_cost_changes_nothing(url, admin, kind):
    limiter = Limiter(url, kind(5, 366 * DAY // 2), timeout=30)
    left = limiter.hit("ana").remaining
    before = {key: admin.dump(key) for key in admin.scan_iter()}
    for cost in (-1, 1.0, 0.5, True, math.nan, "1"):
        with pytest.raises(ValueError, match="cost must be"):
            limiter.hit("ana", cost)
    for user, cost, remaining in [("ana", 7, left), ("ben", 10**30, 5)]:
        assert limiter.hit(user, cost)[:3] == (False, remaining, math.inf)
    assert {key: admin.dump(key) for key in admin.scan_iter()} == before


def test_no_two_users_or_rules_share_a_key_and_each_user_has_one_slot(url, admin):
    users = ["", "}", "{}", "{a}", "a", "a}", "a}t1/86400:", "é", "e\u0301", "\ud800", "a\r\nb"]
    users += ["x" * 10**6, "x" * 10**6 + "y"]
    rules = [kind(1, DAY) for kind in KINDS] + [TokenBucket(2, DAY), TokenBucket(1, DAY + 0.5)]
    rules += [TokenBucket(1, DAY, burst=2), *(TokenBucket(1, DAY, name=n) for n in ("}", "%7D"))]
    limiter, seen = Limiter(url, *rules, timeout=30), set()
    for user in users:
        assert limiter.hit(user)
        keys = set(admin.scan_iter()) - seen
        assert (len(keys), len(set(map(key_slot, keys)))) == (len(rules), 1)
        seen |= keys
    assert max(map(len, seen)) < 100


@pytest.mark.parametrize("option", ["name", "prefix"])
def test_limiters_with_another_name_or_prefix_never_share_a_count(url, admin, option):
    rules = TokenBucket(1, DAY), TokenBucket(1, DAY, name="a")
    for text in ["search", "login", "a", ":a", "@a", "%40a", "}", "é"]:
        with Limiter(url, *rules, timeout=30, **{option: text}) as limiter:
            assert [limiter.hit("ana").allowed for _ in range(2)] == [True, False]
    with Limiter(url, *rules, timeout=30) as limiter:
        assert limiter.hit("ana")
    assert len(set(map(key_slot, admin.keys()))) == 1


def test_a_prefix_begins_every_key(url, admin):
    with Limiter(url, TokenBucket(1, DAY), prefix="shop:", timeout=30) as limiter:
        limiter.hit("ana")
    with ConcurrencyLimiter(url, 1, prefix="shop:", timeout=30) as slots, slots.slot("ana"):
        assert sorted(admin.keys()) == [
            b"shop:{rt:ana}concurrency1:concurrency",
            b"shop:{rt:ana}t1/86400",
        ]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("spent", [1, 10])
@pytest.mark.parametrize("several", [False, True])
def test_a_clock_that_steps_back_an_hour_costs_at_most_one_period(url, clock, kind, spent, several):
    rule = LeakyBucket(10, 60, queue=9) if kind is LeakyBucket else kind(10, 60)
    with Limiter(url, rule, *[FixedWindow(99, 60)] * several, timeout=30) as limiter:
        assert limiter.hit("ana", spent)
        clock.step(-3600)
        decision = limiter.peek("ana")
        assert max(decision.retry_after, decision.reset_after) <= 60
        clock.wait(60)
        assert [limiter.hit("ana").allowed for _ in range(11)] == [True] * 10 + [False]
        assert all(clock.keys().values())


@pytest.mark.parametrize("kind", KINDS)
def test_a_clock_that_steps_forward_gives_the_quota_back_once(url, clock, kind):
    rule = LeakyBucket(10, 60, queue=9) if kind is LeakyBucket else kind(10, 60)
    with Limiter(url, rule, timeout=30) as limiter:
        assert limiter.hit("ana", 10)
        clock.step(3600)
        assert sum(limiter.hit("ana").allowed for _ in range(30)) == 10


def test_a_log_keeps_its_older_entries_when_the_clock_steps_back_a_little(url, clock):
    with Limiter(url, SlidingLog(3, 60), timeout=30) as limiter:
        limiter.hit("ana")
        clock.wait(30)
        limiter.hit("ana", 2)
        clock.step(-10)
        assert [limiter.hit("ana", cost).retry_after for cost in (1, 2)] == [40, 60]
