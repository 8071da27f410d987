"""Promises about several servers with one Redis."""

from collections.abc import Iterator

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver
from ratetraps.promises.rate import TEN_A_MINUTE, Rate
from ratetraps.promises.subject import Subject


def shared(lab: Lab, impl: Subject) -> str:
    """Four servers together admit what one would."""
    # Each rate, and by how many periods the last server is older than the others.
    for usual, age in lab.each([(TEN_A_MINUTE, 0), (Rate(3, 3600), 2)]):
        rate = impl.rate(usual)
        alone = [admitted for admitted, _ in _rounds(lab, impl, rate, age, 1)]
        lab.reset()
        for due, (admitted, seconds) in zip(alone, _rounds(lab, impl, rate, age, 4), strict=True):
            due = min(due, rate.limit)
            if abs(admitted - due) > rate.earned_meanwhile(seconds):
                raise Broken(f"4 servers admitted {admitted} where {due} were due, at {rate}")
    return "4 servers admit what 1 does, also after a refill"


def _rounds(
    lab: Lab, impl: Subject, rate: Rate, age: int, size: int
) -> Iterator[tuple[int, float]]:
    """Ask for four times the limit, in two rounds. Gives each one's admissions and duration."""
    older = [impl.server(rate)] if age else []
    began: float = age * rate.period
    lab.wait_until(began)
    servers, admitted = list[ServerDriver](), 0
    for turn in range(4):
        if turn < size:  # as in a deploy, a server joins after others have counted
            servers.append(older.pop() if older and turn == size - 1 else impl.server(rate))
        admitted += servers[-1].burst("ana", rate.limit)
    yield admitted, lab.now - began

    lab.wait_until(began := max(lab.now, began + rate.period + 2.5 * rate.interval))
    with lab.trace.folded():
        admitted = sum(servers[turn % size].ask("ana") for turn in range(4 * rate.limit))
    lab.trace.note(f"ana asks each server in turn, {4 * rate.limit} times: {admitted} admitted")
    yield admitted, lab.now - began


def skew(lab: Lab, impl: Subject) -> str:
    """One server's clock, ahead or behind, changes the count by at most one."""
    rate = impl.rate(TEN_A_MINUTE)
    for turns in lab.each(["AB", "BA"]):
        in_step = list(_take_turns(lab, impl, rate, turns, 0))
        for offset in lab.each(periods * rate.period for periods in (1.5, -1.5, 0.4, -0.4)):
            clock = f"B's clock is {abs(offset):g} s {'ahead' if offset > 0 else 'behind'}"
            lab.trace.note(clock)
            for due, got in zip(in_step, _take_turns(lab, impl, rate, turns, offset), strict=True):
                if abs(got - due) > 1:
                    raise Broken(f"{got} admitted, not {due}, when {clock}")
    return "a clock that is 0.4 or 1.5 periods off changes nothing"


def _take_turns(lab: Lab, impl: Subject, rate: Rate, turns: str, offset: float) -> Iterator[int]:
    """Each server drains ana's quota, now and twice later. Gives the running total."""
    servers, total = {"A": impl.server(rate), "B": impl.server(rate, skew=offset)}, 0
    for period, names in [(0, turns), (0.55, turns[::-1]), (1.25, turns)]:
        lab.wait_until(period * rate.period)
        for name in names:
            total += servers[name].drain("ana")
            yield total
