"""Which tests each promise gets in a live audit, and which promises are left out."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from ratetraps.lab import Fault
from ratetraps.live import clients, counting, faults, keys, timed
from ratetraps.live.app import LiveApp
from ratetraps.live.run import Run
from ratetraps.subject.rate import Rate

MAX_PERIOD = 120  # seconds. With a longer one, the tests that wait are left out
_MAX_STEPS = 6  # of one request, at which an accident is tried

# In the order in which they run. The faults come last, as an app may take long to recover.
QUICK = ("basics", "shared", "race", "crash", "expiry", "cluster", "address")
TIMED = ("edge", "idle", "steady", "share", "retry-after", "headers")
FAULTS = ("restart", "lost-reply", "outage", "stall", "failover")
NEVER = {
    "skew": "the audit cannot change a real clock",
    "alert": "the audit cannot tell a warning from other output",
}


class Test(NamedTuple):
    steps: Callable[[Run], None]
    rate: Rate


def tests_for(promise: str, app: LiveApp, proxy: str | None) -> list[Test]:
    """Bursts are aimed at the rate with the smallest limit."""
    if promise in TIMED:
        return list(_timed(promise, app))
    return [Test(steps, app.rates[0]) for steps in _at_once(promise, app, proxy)]


def _at_once(promise: str, app: LiveApp, proxy: str | None) -> Iterator[Callable[[Run], None]]:
    limit = app.rates[0].limit
    first, later = min(app.first_steps, _MAX_STEPS), min(app.later_steps, _MAX_STEPS)
    match promise:
        case "basics":
            yield counting.a_new_user
        case "shared" if len(app.copies) > 1:
            yield partial(counting.a_new_user, servers=2)
        case "race":
            for step in [*range(1, later), 0]:
                yield partial(counting.a_race, tokens_left=1, step=step, steps=app.later_steps)
            for step in range(1, first):
                yield partial(counting.a_race, tokens_left=limit, step=step, steps=app.first_steps)
        case "crash":
            yield keys.a_server_dies
            yield from (partial(keys.a_key_expires, step=step) for step in range(1, later))
        case "expiry":
            yield from (partial(keys.a_user_leaves, requests=n) for n in (1, limit + 2))
        case "cluster":
            yield keys.many_users
        case "address":
            tests = clients.two_clients, clients.in_disguise, clients.moving
            yield from (partial(test, proxy=proxy) for test in tests)
        case "restart":
            for server in range(len(app.copies)):
                yield partial(counting.scripts_are_forgotten, server=server)
        case "lost-reply":
            yield from (partial(counting.a_reply_is_lost, step=step) for step in range(first))
        case "outage":
            for fault in (Fault.GONE, Fault.OOM, Fault.READONLY, Fault.LOADING):
                yield partial(faults.redis_fails, fault=fault, then_recovers=fault is Fault.GONE)
        case "stall":
            yield partial(faults.redis_fails, fault=Fault.STALLED, then_recovers=True)
        case "failover":
            yield faults.redis_fails_over


def _timed(promise: str, app: LiveApp) -> Iterator[Test]:
    """Of stacked rates, the smallest limit decides a burst, and the slowest rate the long run."""
    rate = app.rates[0]
    if promise in ("steady", "share"):
        rate = max(app.rates, key=lambda rate: rate.interval)
    tests: dict[str, list[Callable[[Run], None]]] = {
        "edge": [
            timed.across_the_clocks_edge,
            timed.across_the_end_of_the_first_period,
            timed.across_an_edge_and_an_expiry,
        ],
        "idle": [timed.after_each_expiry],
        "steady": [timed.an_even_pace],
        "share": [partial(timed.overload, load=load) for load in (1.1, 3)],
        "retry-after": [partial(timed.waiting_as_told, fraction=f) for f in (0.3, 0.65, 0.97)],
        "headers": [timed.waiting_until_reset],
    }
    if rate.period <= MAX_PERIOD:
        yield from (Test(steps, rate) for steps in tests[promise])
    elif promise == "headers":
        yield Test(counting.a_new_user, rate)


def why_left_out(promise: str) -> str:
    """For a promise that has no test."""
    if promise in TIMED:
        return (
            f"a period of over {MAX_PERIOD} s takes too long to wait for. Give the app a "
            "period of 10 s for the audit, or use --app"
        )
    if promise == "shared":
        return "it needs two copies of the app"
    return NEVER.get(promise, "it has no live test")
