"""Promises about several servers with one Redis."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Lab
from ratetraps.lab.lab import offset_words
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import Request, ServerDriver, first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, Rate
from ratetraps.promises.search import Event, Pause, Requests, Scenario, Search, StartServer, Traffic
from ratetraps.promises.search.events import ClockStep, Delayed
from ratetraps.promises.search.rules import COUNTING_RULES
from ratetraps.promises.search.traffic import ODD_NAMES, drain, rest
from ratetraps.promises.subject import Subject


def shared(lab: Lab, impl: Subject) -> str:
    """Four servers together admit what one would."""
    # Each rate, and by how many periods the last server is older than the others.
    for usual, age in lab.each([(TEN_A_MINUTE, 0), (Rate(3, HOUR), 2)]):
        rate = impl.rate(usual)
        alone = [_admitted(requests) for requests, _ in _rounds(lab, impl, rate, age, 1)]
        lab.reset()
        for due, (requests, seconds) in zip(alone, _rounds(lab, impl, rate, age, 4), strict=True):
            due, admitted = min(due, rate.limit), _admitted(requests)
            slack, began = rate.earned_meanwhile(seconds), requests[0].call.started
            lab.trace.allow("ana", began, admitted, least=due - slack, most=due + slack)
            if abs(admitted - due) > slack:
                raise Broken(
                    f"4 servers admitted {admitted} where {due} were due, at {rate}",
                    at=first_wrong(requests, due),
                )
    return "4 servers admit what 1 does"


def _admitted(requests: list[Request]) -> int:
    return sum(request.admitted for request in requests)


def _rounds(
    lab: Lab, impl: Subject, rate: Rate, age: int, size: int
) -> Iterator[tuple[list[Request], float]]:
    """Ask for four times the limit, in two rounds. Gives each one's requests and duration."""
    older = [impl.server(rate)] if age else []
    began: float = age * rate.period
    lab.wait_until(began)
    if older:
        lab.trace.note("server A has been running since 0:00, and the others start now")
    servers, requests = list[ServerDriver](), list[Request]()
    for turn in range(4):
        if turn < size:  # as in a deploy, a server joins after others have counted
            servers.append(older.pop() if older and turn == size - 1 else impl.server(rate))
        servers[-1].burst("ana", rate.limit)
        requests += servers[-1].requests
    yield requests, lab.now - began

    lab.wait_until(began := max(lab.now, began + rate.period + 2.5 * rate.interval))
    requests = []
    with lab.trace.folded():
        for turn in range(4 * rate.limit):
            requests.append(servers[turn % size].start("ana"))
            requests[-1].finish()
    lab.trace.note(f"ana asks each in turn, {len(requests)} times: {_admitted(requests)} admitted")
    yield requests, lab.now - began


def shared_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # At a larger limit, a server may take tokens in batches, or write its count in batches.
    ask = traffic.ask(Rate(210, HOUR))
    yield Scenario([Requests(ask, 4, servers=4), drain(replace(ask, server=3), 0)])
    ask = traffic.ask(Rate(24, HOUR))
    yield Scenario([Requests(ask, 3, servers=3), rest(ask), drain(ask, 0, servers=4)])

    ask, forks = traffic.ask(Rate(6, HOUR)), [StartServer(n, forked=True) for n in range(3)]
    yield Scenario([*forks, drain(ask, 0, servers=3)])
    odd = [traffic.ask(Rate(1, HOUR), name) for _, name in ODD_NAMES]
    yield Scenario([drain(ask, 0, servers=2) for ask in odd])
    for ask in traffic.asks(Rate(5, 1), Rate(7, 60), Rate(3, DAY)):
        yield Scenario(traffic.mixed(ask, 30, servers=3))


def skew(lab: Lab, impl: Subject) -> str:
    """One server's clock, whether it is ahead, behind or steps, changes the count by at most
    one."""
    rate = impl.rate(TEN_A_MINUTE)
    for turns in lab.each(["AB", "BA"]):
        in_step = [total for total, _ in _take_turns(lab, impl, rate, turns, 0)]
        for offset in lab.each(periods * rate.period for periods in (1.5, -1.5, 0.4, -0.4)):
            skewed = _take_turns(lab, impl, rate, turns, offset)
            for due, (got, last) in zip(in_step, skewed, strict=True):
                lab.trace.allow("ana", 0, got, least=due - 1, most=due + 1)
                if abs(got - due) > 1:
                    raise Broken(
                        f"{got} admitted where {due} are due: B's clock is {offset_words(offset)}",
                        at=first_wrong(last, max(0, due + 1 - got + _admitted(last))),
                    )
    return "a clock that is off changes nothing"


def _take_turns(
    lab: Lab, impl: Subject, rate: Rate, turns: str, offset: float
) -> Iterator[tuple[int, list[Request]]]:
    """Each server drains ana's quota, now and twice later. Gives the running total, and the
    requests of each drain."""
    servers, total = {"A": impl.server(rate), "B": impl.server(rate, skew=offset)}, 0
    for period, names in [(0, turns), (0.55, turns[::-1]), (1.25, turns)]:
        lab.wait_until(period * rate.period)
        for name in names:
            total += servers[name].drain("ana")
            yield total, servers[name].requests


def skew_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    for ask in traffic.asks(Rate(6, 60), Rate(8, 1), Rate(4, DAY)):
        period, other = ask.rate.period, replace(ask, server=1)
        for periods in (1.5, -3.5, 0.7):
            offset = periods * period
            later: list[Event] = [Pause(1.7 * period), drain(other, 0)]
            yield Scenario([StartServer(1, offset), drain(ask, 0), drain(other, 0), *later])
            yield Scenario([drain(other, 0), ClockStep(1, offset), drain(other, 0), *later])

    for ask in traffic.asks(Rate(5, 2), Rate(4, HOUR)):
        events: list[Event] = []
        for _ in range(4):
            offset = traffic.random.choice([-2.3, -0.6, -0.1, 0.1, 0.6, 2.3]) * ask.rate.period
            events += [ClockStep(traffic.random.randrange(2), offset), *traffic.mixed(ask, 20, 2)]
        yield Scenario(events)

    # A clock that is days off outruns a generous TTL, and one that is nearly right may be trusted.
    ask = traffic.ask(Rate(4, 1))
    for offset in (-2 * DAY, 2 * DAY):
        yield Scenario([StartServer(0, offset), drain(ask, 0), drain(replace(ask, server=1), 0)])
    ask = traffic.ask(Rate(40, 1))
    for offset in (-0.04, 0.04):
        yield Scenario([StartServer(1, offset), drain(ask, 0, servers=2)])


def delay_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """A time that was read before a delay is as old as a slow clock's, even if Redis told it."""
    ask = traffic.ask(Rate(20, 1))
    late = Delayed(replace(ask, server=1), turns=0, seconds=0.5, other=ask)
    yield Scenario([drain(ask, 0), late, drain(ask, 0)])


SHARED = Promise(shared, (Search(shared_scenarios, COUNTING_RULES, control=True),))
_SKEW_SEARCH = Search(skew_scenarios, COUNTING_RULES, control=True)
SKEW = Promise(skew, (_SKEW_SEARCH, Search(delay_scenarios, COUNTING_RULES, control=True)))
# For trap 10, whose goal is about clocks alone.
SKEW_WITHOUT_DELAYS = Promise(skew, (_SKEW_SEARCH,))
