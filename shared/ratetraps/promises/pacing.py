"""Promises about how quota comes back over time."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ratetraps.lab import Lab
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver, first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Ask,
    Event,
    Finding,
    History,
    Pause,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import PauseUntilExpiry
from ratetraps.promises.search.history import by_quota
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

_POLLS = 60


def idle(lab: Lab, impl: Subject) -> str:
    """After a burst drains a new user, no pause earns more than the rate would have, plus one."""
    rate = impl.rate(TEN_A_MINUTE)
    impl.server(rate).drain("ana")
    expiries = sorted({lab.expiry(key) for key in lab.stored()})
    for pause in lab.each([time + 0.01 for time in expiries if time < rate.period][:3]):
        a = impl.server(rate)
        a.drain("ana")
        lab.wait_until(pause)
        admitted, most = a.drain("ana"), math.floor(lab.now / rate.interval) + 1
        if admitted > most:
            raise Broken(
                f"a pause of {pause:.0f} s earned {admitted}, where {rate} allows at most {most}",
                at=first_wrong(a.requests, most),
            )
    return "no pause earns more than the rate"


def idle_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """Each stays within one window on the clock, since what an edge allows is `edge`'s concern."""
    rates = [Rate(15, 10), Rate(9, 1), Rate(10, HOUR), Rate(40, 7), Rate(12, 4 * WEEK)]
    for ask in traffic.asks(*rates):
        period, start = ask.rate.period, to_edge(ask.rate, before=False)
        yield Scenario(
            [drain(ask), PauseUntilExpiry(0.002, 0.85 * period, 0.85 * period), drain(ask)], [start]
        )
        pauses = [[Pause(part * period), drain(ask)] for part in (0.15, 0.3, 0.35)]
        yield Scenario([drain(ask), *(event for pair in pauses for event in pair)], [start])
        half = [
            burst(ask, ask.rate.limit // 2),
            PauseUntilExpiry(0.002, 0.3 * period, 0.3 * period),
        ]
        yield Scenario([*half * 2, drain(ask)], [start])


def steady(lab: Lab, impl: Subject) -> str:
    """Evenly spaced requests at up to 90% of the limit are never refused, and nor is any user who
    stays well under it."""
    for load, periods in lab.each([(0.5, 3), (0.9, 7)]):
        rate = impl.rate(TEN_A_MINUTE)
        per_period = _per_period(rate, load)
        a, gap = impl.server(rate), rate.period / per_period
        for number in range(math.ceil(periods * per_period)):
            lab.wait_until((number + 0.5) * gap)
            with lab.trace.folded(number >= 2):
                admitted = a.ask("ana")
            if not admitted:
                raise Broken(_refused_evenly("ana", lab.now, per_period, rate))
    return "never refused under the limit"


def _per_period(rate: Rate, load: float) -> float:
    """A whole number in each period, or a sliding counter's estimate would rightly refuse."""
    return math.floor(load * rate.limit) or 0.45


def _refused_evenly(user: str, time: float, per_period: float, rate: Rate) -> str:
    use = f"{per_period:g} of {rate}"
    return f"{user} is refused at {clock_face(time)}, and must be admitted: she evenly uses {use}"


def steady_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    def evenly(ask: Ask, periods: float) -> Requests:
        per_period = _per_period(ask.rate, 0.9)
        return Requests(ask, math.ceil(periods * per_period), ask.rate.period / per_period)

    cases = [(Rate(15, 10), 3), (Rate(10, HOUR), 3), (Rate(1, 10), 9), (Rate(120, 1), 2.5)]
    for usual, periods in [*cases, (Rate(3, 1), 30), (Rate(7, 2 * WEEK), 4), (Rate(2, DAY), 20)]:
        ask = traffic.ask(usual)
        yield Scenario([traffic.some_time(ask), evenly(ask, periods)])

    # Uneven, but never near the limit: up to a third of it, and then a long pause.
    for ask in traffic.asks(Rate(9, 1), Rate(12, 60), Rate(7, DAY)):
        events: list[Event] = []
        for _ in range(20):
            events += [burst(ask, traffic.random.randint(1, max(1, ask.rate.limit // 3)))]
            events += [Pause(traffic.random.uniform(0.4, 0.99) * ask.rate.period)]
        yield Scenario(events)

    # Old requests must not count, though a newer one has kept their key alive.
    for ask in traffic.asks(Rate(8, 60), Rate(20, DAY)):
        later = Requests(ask, 2, 0.95 * ask.rate.period)
        yield Scenario([burst(ask, ask.rate.limit - 1), later], [to_edge(ask.rate, before=False)])

    ask = traffic.ask(Rate(60, 60))
    half, period = burst(ask, ask.rate.limit // 2), ask.rate.period
    yield Scenario([half, Pause(0.5 * period), half, Pause(0.604 * period), Requests(ask)])

    # Now and then for a long time, and then a burst: what the user has not spent must be there.
    for ask in traffic.asks(Rate(20, 60), Rate(10, 1)):
        period = ask.rate.period
        yield Scenario([Requests(ask, 12, 0.9 * period), Pause(0.5 * period), drain(ask)])


def first_refusals_have_a_reason(history: History) -> Iterator[Finding]:
    """What comes after a user has been over the limit is the concern of `share`."""
    unjustified = {f.outcome.call: f for f in rules.refusals_follow_requests(history) if f.outcome}
    for quota, outcomes in by_quota(history.outcomes).items():
        if (first := next((i for i, o in enumerate(outcomes) if o.refused), None)) is None:
            continue
        refusal, per_period = outcomes[first], _per_period(quota.rate, 0.9)
        gaps = [b.started - a.started for a, b in pairwise(outcomes[: first + 1])]
        if refusal.call in unjustified:
            yield unjustified[refusal.call]
        elif all(math.isclose(gap, quota.rate.period / per_period, abs_tol=1e-4) for gap in gaps):
            detail = _refused_evenly(quota.owner, refusal.ended, per_period, quota.rate)
            yield Finding(detail, refusal)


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
    yield Scenario([drain(ask), *repeated_drains(ask, 0.05, 2.1)])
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
    for usual, speed in [(Rate(4, HOUR), 1100), (Rate(4, 1), 1100), (Rate(4, DAY), 30_000)]:
        ask = traffic.ask(usual)
        interval, start = ask.rate.interval, [to_edge(ask.rate, before=False), drain(ask, 0)]
        polls = Requests(ask, _POLLS, interval / speed)
        due = [Pause(interval + 16 * polls.gap - polls.count * polls.gap), Requests(ask)]
        yield Scenario(
            [], [*start, Pause(polls.count * polls.gap), *due, rest(ask), *start, polls, *due]
        )


def polling_costs_nothing(history: History) -> Iterator[Finding]:
    answers, last = [outcome.admitted for outcome in history.outcomes], history.outcomes[-1]
    admitted_without_polls = False in answers[:-1] and answers[answers.index(False) + 1]
    if admitted_without_polls and not any(answers[-_POLLS - 1 :]):
        yield Finding(
            f"at {last.ask.rate}, {last.ask.who} is refused after polling, where the same wait "
            "without polling earns a request",
            last,
        )


IDLE = Promise(idle, (Search(idle_scenarios, [rules.within_the_rate]),))
STEADY = Promise(steady, (Search(steady_scenarios, [first_refusals_have_a_reason]),))
SHARE = Promise(
    share,
    (
        Search(share_scenarios, [rules.refusals_follow_admissions]),
        Search(polling_scenarios, [polling_costs_nothing]),
    ),
)
