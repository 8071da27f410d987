"""`share`: the promise that a user over the limit still gets the limit."""

import math
from collections.abc import Iterator
from itertools import dropwhile

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver, first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Finding,
    History,
    Pause,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import (
    burst,
    drain,
    pace,
    repeated_drains,
    rest,
    to_edge,
    to_expiry,
)
from ratetraps.promises.subject import Subject


def share(lab: Lab, impl: Subject) -> str:
    """A user over the limit gets about the limit in the long run, and storage stays flat."""
    cases = [(TEN_A_MINUTE, 1.1), (Rate(15, 10), 1.1), (TEN_A_MINUTE, 3), (Rate(1, 10), 10)]
    for usual, load in lab.each(cases):
        rate = impl.rate(usual)
        a, sizes, admitted = impl.server(rate), [], []
        a.drain("ana")
        for period in range(6):
            admitted.append(_ask_for_a_period(lab, a, period, load))
            sizes.append(_stored_bytes(lab))

        got = sum(admitted[1:]) / 5  # the first period pays for the burst
        # Below a limit of 10, one request is a large part, and sound algorithms lose that much.
        least = 0.8 * rate.limit if rate.limit >= 10 else max(0.3, 0.8 * rate.limit - 1)
        most = max(1.15 * rate.limit, rate.limit + 0.2)
        lab.trace.allow("ana", rate.period, sum(admitted[1:]), least=5 * least, most=5 * most)
        if not least <= got <= most:
            raise Broken(
                f"at {rate}, a user who asks for {load:g} times that gets {got:g}, "
                f"where {least:g} to {most:g} are due",
                at=first_wrong(a.requests, math.floor(most)),
            )
        _expect_flat(sizes[1], sizes[-1], "four more periods")
        if load == 3:
            a.spend("ana", 6 * rate.limit)
            _expect_flat(sizes[-1], _stored_bytes(lab), "a flood")
    return "about the limit under overload"


def _ask_for_a_period(lab: Lab, a: ServerDriver, period: int, load: float) -> int:
    per_period = load * a.rate.limit
    a.requests.clear()
    for number in range(math.ceil(period * per_period), math.ceil((period + 1) * per_period)):
        with lab.trace.folded(number >= 2):
            lab.wait_until((number + 0.5) * a.rate.period / per_period)
            a.ask("ana")
    admitted = sum(request.admitted for request in a.requests)
    a.sum_up(f"... period {period + 1}: {admitted} of {len(a.requests)} admitted")
    return admitted


def _stored_bytes(lab: Lab) -> int:
    return sum(key.size for key in lab.stored())


def _expect_flat(before: int, after: int, cause: str) -> None:
    if after > (most := 2 * before + 64):
        raise Broken(
            f"one user's data grew from {before} to {after} bytes in {cause}, "
            f"where {most} are allowed"
        )


def share_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # Long and mild overload. A loss of a few percent needs a large limit to show.
    ask = traffic.ask(Rate(260, 60))
    yield Scenario([drain(ask), pace(ask, 1.02, 2.4)])
    ask = traffic.ask(Rate(199, 1))  # 5.03 ms apart, which rounding up would make 6
    yield Scenario([drain(ask), *repeated_drains(ask, 0.05, 2.3)])
    for ask in traffic.asks(Rate(10, HOUR), Rate(7, 3), Rate(6, 2 * WEEK)):
        yield Scenario([traffic.some_time(ask), drain(ask), pace(ask, 1.1, 4)])

    # Polling much faster than the refill, where each poll may drop a sliver of time.
    for usual, polls in [(Rate(1, 1), 30), (Rate(3, HOUR), 12), (Rate(4, 2), 7)]:
        ask = traffic.ask(usual)
        yield Scenario([drain(ask), pace(ask, polls, 2.4)])

    # A flood is forgiven as soon as its admissions are.
    for ask in traffic.asks(Rate(4, 60), Rate(5, DAY)):
        flood, period = burst(ask, 8 * ask.rate.limit), ask.rate.period
        yield Scenario(
            [flood, Pause(1.6 * period), drain(ask), to_expiry(ask.rate, before=True), drain(ask)]
        )
    for ask in traffic.asks(Rate(5, 1), Rate(8, 90), Rate(2, 10)):
        yield Scenario(traffic.mixed(ask, 80))


def polling_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """Twice, at the same place in a window: drain the quota, and ask again when a token is due. The
    second time, poll far faster than the refill in between."""
    cases = [(Rate(4, HOUR), 1100, 60), (Rate(4, 1), 1100, 60), (Rate(4, DAY), 30_000, 60)]
    cases += [(Rate(4, WEEK), 1_200_000, 60), (Rate(4, 60), 1100, 1050)]
    for usual, speed, count in cases:
        ask = traffic.ask(usual)
        interval, start = ask.rate.interval, [to_edge(ask.rate, before=False), drain(ask, 0)]
        polls = Requests(ask, count, interval / speed)
        due = [Pause(interval + 16 * polls.gap - polls.count * polls.gap), Requests(ask)]
        quietly = [*start, Pause(polls.count * polls.gap), *due]
        yield Scenario([], [*quietly, rest(ask), *start, polls, *due], extra=count > 100)


def polling_costs_nothing(history: History) -> Iterator[Finding]:
    last = history.outcomes[-1]
    quiet, *_, polling = rules.visits(history.outcomes, last.ask.rate)
    after_the_drain = list(dropwhile(lambda outcome: outcome.admitted, polling))
    if quiet[-1].admitted and after_the_drain and not any(o.admitted for o in after_the_drain):
        yield Finding(
            f"at {last.ask.rate}, {last.ask.who} is refused after polling, where the same wait "
            "without polling earns a request",
            last,
        )


SHARE = Promise(
    share,
    (
        Search(share_scenarios, [rules.refusals_follow_admissions]),
        Search(polling_scenarios, [polling_costs_nothing]),
    ),
)
