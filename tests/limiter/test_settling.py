"""refund and settle: each undoes or corrects one charge, once, and never touches another."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from fractions import Fraction

import pytest

from limiter_models import BUCKETS, MODELS, real_rule
from limiters import DAY, both, opened
from ratetraps.limiter import (
    FixedWindow,
    LeakyBucket,
    Limiter,
    SlidingCounter,
    SlidingLog,
    TokenBucket,
)

RULES = [kind(1000, 60) for kind in (TokenBucket, FixedWindow, SlidingCounter, SlidingLog)]
RULES.append(LeakyBucket(1000, 60, queue=999))
every_rule = pytest.mark.parametrize("rule", RULES, ids=repr)


def left(limiter, rules=None):
    return limiter.peek("ana", rules=rules).remaining


@both
def test_a_refund_reaches_every_rule_of_its_request_and_no_other(kind, place):
    with opened(kind, place, *RULES) as limiter:
        limiter.hit("ana", 100)
        assert limiter.refund(limiter.hit("ana", 300, rules=RULES[1:]))
        assert limiter.settle(limiter.hit("ana", 300, rules=RULES[:2]), 50)
        assert [left(limiter, [rule]) for rule in RULES] == [850, 850, 900, 900, 900]


@every_rule
def test_a_late_refund_does_not_erase_a_newer_charge(place, clock, rule):
    with opened(Limiter, place, rule) as limiter:
        slow = limiter.hit("ana", 1000)
        clock.wait(121)
        assert limiter.hit("ana", 1000)
        limiter.refund(slow)
        assert left(limiter) == 0


@every_rule
def test_only_an_allowed_hit_can_be_refunded_and_only_once(place, rule):
    with opened(Limiter, place, rule) as limiter, ThreadPoolExecutor(8) as pool:
        limiter.hit("ana", 600)
        peeked, charged, refused = (
            limiter.peek("ana"),
            limiter.hit("ana", 300),
            limiter.hit("ana", 300),
        )
        assert (limiter.refund(refused), limiter.refund(peeked), left(limiter)) == (0, 0, 100)
        assert sum(pool.map(limiter.refund, [charged] * 50)) == 1
        assert (limiter.settle(charged, 900), left(limiter)) == (False, 400)


@every_rule
def test_a_higher_cost_is_charged_even_if_it_does_not_fit(place, clock, rule):
    with opened(Limiter, place, rule) as limiter:
        reserved = limiter.hit("ana", 1)
        assert limiter.hit("ana", 999)
        limiter.settle(reserved, 10**6)
        clock.wait(59)
        assert not limiter.hit("ana")
        assert limiter.hit("ana", 0)
        clock.wait(62)
        assert limiter.hit("ana", 1000)


def test_a_busy_bucket_gives_back_all_of_a_slow_calls_estimate(place, clock):
    """The bucket has earned more than the estimate meanwhile, but for other requests."""
    with opened(Limiter, place, TokenBucket(600, 60)) as limiter:
        limiter.hit("ana", 500)
        calls = [limiter.hit("ana", 20) for _ in range(5)]
        clock.wait(10)
        for call in calls:
            limiter.settle(call, 5)
        assert left(limiter) == 100 + 5 * 15


def test_a_bucket_that_another_refund_let_fill_up_gives_nothing_back(url, clock):
    with opened(Limiter, url, TokenBucket(1000, 60)) as limiter:
        first, second = limiter.hit("ana", 500), limiter.hit("ana", 500)
        clock.wait(0.001)
        limiter.refund(first)
        clock.wait(30)
        assert limiter.hit("ana", 1000)
        limiter.refund(second)
        assert left(limiter) == 0


def test_a_buckets_record_of_refunds_stays_small(url, admin, clock):
    with opened(Limiter, url, TokenBucket(10, 1)) as limiter:
        for _ in range(200):
            clock.wait(0.1)
            limiter.settle(limiter.hit("ana", 3), 1)
    assert admin.zcard("{rt:ana}t10/1#refunds") <= 3


@every_rule
def test_every_key_keeps_an_expiry(url, admin, rule):
    with opened(Limiter, url, rule) as limiter:
        limiter.settle(limiter.hit("ana", 500), 400)
    assert {admin.pttl(key) > 0 for key in admin.scan_iter()} == {True}


def test_a_charge_made_without_redis_is_not_taken_from_redis(network, clock):
    with opened(Limiter, network.url, FixedWindow(5, DAY)) as limiter:
        limiter.hit("ana", 2)
        network.fault = "hang up"
        in_memory = limiter.hit("ana", 2)
        network.fault = None
        assert in_memory.without_redis
        assert (limiter.refund(in_memory), left(limiter)) == (True, 3)


def test_a_refund_that_redis_missed_is_false_and_is_not_sent_again(network, clock):
    with opened(Limiter, network.url, FixedWindow(5, DAY)) as limiter:
        decision = limiter.hit("ana", 2)
        network.fault = "hang up"
        assert not limiter.refund(decision)
        network.fault = None
        assert (limiter.refund(decision), left(limiter)) == (False, 3)


def test_in_dark_launch_only_what_was_charged_comes_back(url, clock):
    with opened(Limiter, url, FixedWindow(5, DAY), mode="dark") as limiter:
        charged, too_much = limiter.hit("ana", 2), limiter.hit("ana", 4)
        assert (limiter.refund(too_much), left(limiter)) == (False, 3)
        assert (limiter.refund(charged), left(limiter)) == (True, 5)


def test_bad_arguments_are_named_and_leave_the_decision_open(url):
    with opened(Limiter, url) as limiter:
        decision = limiter.hit("ana")
        with pytest.raises(TypeError, match=r"the decision that hit\(\) returned, not a str"):
            limiter.refund("ana")
        with pytest.raises(ValueError, match="cost must be"):
            limiter.settle(decision, -1)
        assert limiter.refund(decision)


@dataclass
class Use:
    time: Fraction
    cost: int


def room(settings, uses, now):
    """The room that there would be, if each request had been charged its true cost at once."""
    kind, *rest = settings
    model = kind(*rest)
    for use in uses:
        model.use(use.time, use.cost)
    return max(0, math.floor(model.room(now)))


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("seed", range(6))
def test_reserve_and_settle_agree_with_the_model_across_window_edges(place, url, clock, kind, seed):
    """The three windows must match the model exactly. A bucket may keep what it earned while the
    call ran, but must never have more room than the model."""
    draw, settings = random.Random(seed), (kind, 60, 60, 59 if kind is BUCKETS[1] else 60)
    # In memory a bucket has no record of refunds, so only one call is open at a time there.
    most_open = 1 if kind in BUCKETS and place != url else 4
    uses, kept, running, outcomes = [], [], [], set()
    with opened(Limiter, place, real_rule(*settings)) as limiter:
        for _ in range(80):
            to_edge = 60 - clock.now / 1e6 % 60
            clock.wait(max(1e-6, draw.choice([0, 0, 1, 7, 20, to_edge - 1e-6, to_edge, 70])))
            now = Fraction(clock.now, 10**6)
            if running and draw.random() < 0.45:
                decision, use, its_kept = running.pop(draw.randrange(len(running)))
                extra = draw.randint(-use.cost, min(10, left(limiter) + 5))
                assert limiter.settle(decision, use.cost + extra) == (place == url or extra <= 0)
                outcomes.add("higher" if extra > 0 else "lower")
                if extra > 0:
                    uses.append(Use(now, extra))
                    kept.append(Use(now, extra))
                else:
                    use.cost += extra
                    its_kept.cost = min(its_kept.cost, max(use.cost, math.ceil(now - use.time)))
            else:
                cost = draw.randint(1, 40)
                if decision := limiter.hit("ana", cost):
                    uses.append(Use(now, cost))
                    kept.append(Use(now, cost))
                    if len(running) < most_open:
                        running.append((decision, uses[-1], kept[-1]))
                outcomes.add(decision.allowed)
            most = room(settings, uses, now)
            least = room(settings, kept, now) if kind in BUCKETS else most
            assert least <= left(limiter) <= most
    assert outcomes == {True, False, "lower", "higher"}
