"""Keys outlive a deploy, so this release must read and write them as cb0c67c and ef3050f did."""

import re
import sys

import pytest

from limiters import both, opened
from ratetraps.limiter import (
    ConcurrencyLimiter,
    FixedWindow,
    FleetShedder,
    LeakyBucket,
    Limiter,
    SlidingCounter,
    SlidingLog,
    TokenBucket,
)
from support import ROOT, run

# What that commit stored for a cost of 2, when the clock fixture stood at 30 s.
LONG_NAME = "{rt#aa20c23e3201834050679e1d88941b9a6fed0557c9a705cb2c315e2e63fd486d}"
STORED = [
    ("ana", TokenBucket(5, 3600), "{rt:ana}t5/3600", b"2106001470000000000"),
    ("ana", LeakyBucket(5, 3600), "{rt:ana}q5/3600x6", b"2106001470000000000"),
    ("ana", FixedWindow(5, 3600), "{rt:ana}f5/3600", b"585000 2"),
    ("ana", SlidingCounter(5, 3600), "{rt:ana}c5/3600", b"585000 2 0"),
    ("ana", SlidingLog(5, 3600), "{rt:ana}l5/3600", [b"2106000030000000"] * 2),
    (
        "ana",
        TokenBucket(100, 60.5, 500, name="a b"),
        "{rt:ana}t100/60.5x500:a%20b",
        b"2106000031210000000",
    ),
    ("x" * 200, TokenBucket(5, 3600), LONG_NAME + "t5/3600", b"2106001470000000000"),
]
every_key = pytest.mark.parametrize(
    ("user", "rule", "key", "value"), STORED, ids=[key[:30] for _, _, key, _ in STORED]
)


@both
@every_key
def test_an_unnamed_limiter_reads_the_old_keys(kind, url, admin, clock, user, rule, key, value):
    clock.wait(30)
    admin.rpush(key, *value) if isinstance(value, list) else admin.set(key, value)
    with opened(kind, url, rule) as limiter:
        assert limiter.hit(user).remaining == rule.capacity - 3


@every_key
def test_it_writes_what_an_old_server_beside_it_can_read(url, admin, clock, user, rule, key, value):
    clock.wait(30)
    with opened(Limiter, url, rule) as limiter:
        limiter.hit(user, 2)
    assert list(clock.keys()) == [key.encode()]
    assert (admin.lrange(key, 0, -1) if isinstance(value, list) else admin.get(key)) == value


@pytest.mark.parametrize(("user", "rule", "key", "value"), STORED[:5])
def test_a_named_limiter_reads_and_settles_the_keys_of_ef3050f(
    url, admin, clock, user, rule, key, value
):
    clock.wait(30)
    key = f"shop:{key}@sign%20in"
    admin.rpush(key, *value) if isinstance(value, list) else admin.set(key, value)
    with opened(Limiter, url, rule, name="sign in", prefix="shop:") as limiter:
        decision = limiter.hit(user)
        assert decision.remaining == rule.capacity - 3
        assert limiter.refund(decision)
    assert (admin.lrange(key, 0, -1) if isinstance(value, list) else admin.get(key)) == value


def test_the_slots_of_old_servers_count_until_their_leases_end(url, admin, clock):
    for key in "{rt:ana}concurrency2:concurrency", "{rt:}fleet8:fleet":
        admin.zadd(key, {"e6ea5d2d1997e1f7": 2106000090000})
    users, fleet = ConcurrencyLimiter(url, 2, timeout=60), FleetShedder(url, 10, timeout=60)
    with users, fleet:
        for pause, left in [(30, (0, 6)), (60, (1, 7))]:
            clock.wait(pause)
            with users.slot("ana") as own, fleet.slot() as shared:
                assert (own.remaining, shared.remaining) == left


def test_the_changelogs_step_carries_a_named_limiters_counts_over(url, admin):
    changes = (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    [step] = [
        code for code in re.findall(r"(?s)```python\n(.*?)```", changes) if "LIMITERS" in code
    ]
    rules, users = {"search": TokenBucket(5, 3600), "login": SlidingLog(5, 3600)}, ["a}", "x" * 200]
    with opened(Limiter, url, *rules.values()) as old:  # a name made no difference to a key
        assert all(old.hit(user, 2) for user in users)

    result = run([sys.executable, "-c", step], REDIS_URL=url)
    assert result.returncode == 0, result.stderr
    assert [admin.pttl(key) > 0 for key in admin.scan_iter()] == [True] * 8
    for name, rule in rules.items():
        with opened(Limiter, url, rule, name=name) as limiter:
            assert [limiter.hit(user).remaining for user in users] == [2, 2]
