"""Promises about the count when nothing goes wrong and requests come one at a time."""

import math

from ratetraps.lab import Lab
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken, count
from ratetraps.promises.driver import ServerDriver
from ratetraps.promises.rate import TEN_A_MINUTE, Rate
from ratetraps.promises.subject import Subject

JUST_AFTER = 0.002  # a key lives through the last millisecond of its TTL


def basics(lab: Lab, impl: Subject) -> str:
    """A new user's burst gets exactly the limit, whatever others do, and a rest restores it."""
    rates = impl.rates(TEN_A_MINUTE, Rate(1, 10), Rate(3, 1), Rate(6, 4), Rate(5, 3600))
    for rate in lab.each(rates):
        a = impl.server(rate)
        a.expect_quota("ana", rate.limit, "a new user")
        a.expect_quota("ben", rate.limit, "a second user")
        a.expect_quota("ana", 0, "a user with nothing left", since=0)
        lab.wait(2 * rate.period + 0.7)  # the fraction shows up time that is rounded to seconds
        a.expect_quota("ana", rate.limit, "a user who rested two periods")
    return f"exact for new, drained and rested users, at {count(len(rates), 'rate')}"


def edge(lab: Lab, impl: Subject) -> str:
    """No short burst gets more than the limit, plus what the rate earns during it, plus one."""
    # Each rate, and how far into the period the user first appears.
    cases = [(TEN_A_MINUTE, 0), (Rate(4, 3600), 0.3), (Rate(5, 10), 0.55)]
    for usual, phase in lab.each(cases):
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
            for moment in (first, reset, reset + 0.1 * rate.period, reset + 0.55 * rate.period):
                lab.wait_until(moment)
                bursts.append((lab.now, a.drain("ana"), lab.now))
                _check_bursts(rate, bursts)
    return "no burst gets more than the limit and the refill"


def _find_reset(lab: Lab, a: ServerDriver, start: float) -> float:
    """When a drained user's quota comes back all at once; failing that, the edge on the clock."""
    lab.wait_until(start)
    step = a.rate.period / 60
    with lab.trace.folded():
        a.drain("ana")
        for poll in range(1, 122):
            lab.wait_until(moment := start + poll * step + JUST_AFTER)
            if admitted := a.drain("ana"):
                if admitted > step / a.rate.interval + 1:
                    return moment
                break
    return a.rate.period + JUST_AFTER


def _check_bursts(rate: Rate, bursts: list[tuple[float, int, float]]) -> None:
    """Each burst is (began, admitted, ended). Checks every run of them that ends with the last."""
    for first in reversed(range(len(bursts))):
        began, ended = bursts[first][0], bursts[-1][2]
        admitted = sum(admitted for _, admitted, _ in bursts[first:])
        most = rate.limit + math.floor((ended - began) / rate.interval) + 1
        if admitted > most:
            start, end = clock_face(began), clock_face(ended)
            span = f"at {start}" if start == end else f"from {start} to {end}"
            raise Broken(f"{admitted} admitted {span}, at a limit of {rate}")
