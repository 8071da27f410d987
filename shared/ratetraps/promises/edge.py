"""`edge`: the promise that no timing gets a user much more than the limit."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Lab
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver, first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import Ask, Event, Pause, Requests, Scenario, Search, Traffic, rules
from ratetraps.promises.search.events import PauseUntilEdge, PauseUntilExpiry
from ratetraps.promises.search.traffic import (
    burst,
    drain,
    moment,
    repeated_drains,
    to_edge,
    to_expiry,
)
from ratetraps.promises.subject import Subject

JUST_AFTER = 0.002  # a key lives through the last millisecond of its TTL


def edge(lab: Lab, impl: Subject) -> str:
    """No short burst gets more than the limit, plus what the rate earns during it, plus one."""
    # Each rate, and how far into the period the user first appears.
    for usual, phase in lab.each([(TEN_A_MINUTE, 0), (Rate(4, HOUR), 0.3)]):
        rate = impl.rate(usual)
        start = phase * rate.period
        reset = _find_reset(lab, impl.server(rate), start)
        step, half, on_the_clock = rate.period / 60, rate.period / 2, rate.period + JUST_AFTER
        # When the first burst comes, and whether one request opens a window before it.
        firsts = [(reset - step, False), (reset - step, True), (reset - half, False)]
        if reset > on_the_clock:
            firsts.append((on_the_clock - step, True))
        for first, opener in lab.each(firsts):
            a, bursts = impl.server(rate), []
            if opener:
                lab.wait_until(start)
                bursts.append((start, int(a.ask("ana")), lab.now))
            for time in (first, reset, reset + 0.1 * rate.period, reset + 0.55 * rate.period):
                lab.wait_until(time)
                bursts.append((lab.now, a.drain("ana"), lab.now))
                _check_bursts(a, bursts)
    return "no burst beats the limit and the refill"


def _find_reset(lab: Lab, a: ServerDriver, start: float) -> float:
    """When a drained user's quota comes back all at once; failing that, the edge on the clock."""
    lab.wait_until(start)
    step = a.rate.period / 60
    with lab.trace.folded():
        a.drain("ana")
        for poll in range(1, 122):
            lab.wait_until(time := start + poll * step + JUST_AFTER)
            if admitted := a.drain("ana"):
                if admitted > step / a.rate.interval + 1:
                    return time
                break
    return a.rate.period + JUST_AFTER


def _check_bursts(a: ServerDriver, bursts: list[tuple[float, int, float]]) -> None:
    """Each burst is (began, admitted, ended). Checks every run of them that ends with the last."""
    rate = a.rate
    for first in reversed(range(len(bursts))):
        began, ended = bursts[first][0], bursts[-1][2]
        admitted = sum(admitted for _, admitted, _ in bursts[first:])
        most = rate.limit + math.floor((ended - began) / rate.interval) + 1
        a.lab.trace.allow("ana", began, admitted, most=most)
        if admitted > most:
            start, end = clock_face(began), clock_face(ended)
            span = f"at {start}" if start == end else f"from {start} to {end}"
            raise Broken(
                f"{admitted} admitted {span}, where {rate} allows at most {most}",
                at=first_wrong(a.requests, most - admitted + bursts[-1][1]),
            )


def edge_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # A window that begins on the clock, and one that begins with the first request, end together.
    ask = traffic.ask(Rate(8, 60))
    opening = [to_edge(ask.rate, before=False), Requests(ask), to_edge(ask.rate, before=True)]
    across = [burst(ask, ask.rate.limit - 1), Pause(moment(ask.rate) + 0.01), drain(ask)]
    yield Scenario([*opening, *across, *repeated_drains(ask, 0.2, 0.8)])

    for ask in traffic.asks(Rate(3, 1), Rate(7, 13), Rate(5, HOUR), Rate(4, 2 * WEEK)):
        for events in _aimed(traffic, ask):
            yield Scenario(events)

    # A refill that is a little too fast, or rounded up, shows only after many tokens.
    for usual, periods in [(Rate(150, 1), 0.3), (Rate(11, 60), 6), (Rate(3, 2), 8)]:
        ask = traffic.ask(usual)
        yield Scenario([traffic.some_time(ask), drain(ask), *repeated_drains(ask, 0.31, periods)])

    # Quota that comes back in coarse steps, or a little early, shows only at a large limit.
    ask = traffic.ask(Rate(130, 60))
    start = [to_edge(ask.rate, before=True), burst(ask, ask.rate.limit)]
    yield Scenario(
        [
            *start,
            to_edge(ask.rate, before=False),
            drain(ask),
            *repeated_drains(ask, 1 / 20, 0.9),
            *repeated_drains(ask, 1 / 60, 0.1),
        ]
    )

    # Each admission may set another TTL. Wait out any that ends before the quota is back.
    ask = traffic.ask(Rate(60, HOUR))
    early_expiry = PauseUntilExpiry(0.002, 0.96 * ask.rate.period, 1.01 * ask.rate.interval)
    yield Scenario([drain(ask), *[early_expiry, drain(ask)] * 12])

    for ask in traffic.asks(Rate(2, 1), Rate(3, DAY)):
        yield Scenario([drain(ask), Requests(ask, 40, ask.rate.interval / 8.3)])

    for ask in traffic.asks(Rate(1, 1), Rate(2, 10), Rate(5, 1), Rate(6, 45), Rate(4, DAY)):
        yield Scenario(traffic.mixed(ask, 35))

    # Another user's shorter period must not cut this one's short.
    ana, ben = traffic.ask(Rate(4, HOUR)), traffic.ask(Rate(2, 1), "ben")
    yield Scenario([drain(ana), Pause(2 * ben.rate.period), Requests(ben), drain(ana)])

    # A TTL that is capped, or that loses its whole days.
    for ask in traffic.asks(Rate(5, 36 * HOUR), Rate(12, 31 * DAY)):
        yield Scenario([drain(ask), to_expiry(ask.rate, before=False), drain(ask)])

    # A sliding counter that rounds its weight to a whole percent, and a log of capped length.
    for ask in traffic.asks(Rate(310, DAY), Rate(2100, DAY)):
        after = [to_edge(ask.rate, before=False), replace(drain(ask), quota_left=0)]
        before = [PauseUntilEdge(ask.rate.period, -1), Requests(ask, ask.rate.limit)]
        yield Scenario([*before, *after], extra=True)

    # A TTL that is renewed only now and then, to save writes.
    ask = traffic.ask(Rate(170, HOUR))
    later = [Pause(0.019 * ask.rate.period), drain(ask), to_expiry(ask.rate, before=False)]
    yield Scenario([Requests(ask), *later, drain(ask)], extra=True)

    # Each poll earns 0.051 or 0.0051 of a token, which rounding would make 0.1 or 0.01.
    ask = traffic.ask(Rate(2, 60))
    for polls, earned in [(50, 0.051), (420, 0.0051)]:
        yield Scenario([drain(ask), Requests(ask, polls, earned * ask.rate.interval)], extra=True)


def _aimed(traffic: Traffic, ask: Ask) -> Iterator[list[Event]]:
    """Bursts on both sides of each moment at which a count might be lost. The first burst stops
    at the limit, since a limiter may act differently once it has refused."""
    rate, opener = ask.rate, Requests(ask)
    whole, remainder = burst(ask, rate.limit), burst(ask, rate.limit - 1)
    after_edge = [to_edge(rate, before=False), drain(ask)]
    after_expiry = [to_expiry(rate, before=False), drain(ask)]
    late = [Pause(rate.period - moment(rate)), remainder, Pause(moment(rate) + 0.002), drain(ask)]
    yield [to_edge(rate, before=True), whole, *after_edge]
    yield [traffic.some_time(ask), opener, *late]
    yield [traffic.some_time(ask), opener, to_expiry(rate, before=True), remainder, *after_expiry]
    yield [Pause(0.002), opener, to_edge(rate, before=True), remainder, *after_expiry * 2]
    yield [traffic.some_time(ask), drain(ask), *after_expiry * 2]


EDGE = Promise(edge, (Search(edge_scenarios, [rules.within_the_rate]),))
