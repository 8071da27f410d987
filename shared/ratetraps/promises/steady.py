"""`steady`: the promise that a user under the limit is not refused."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ratetraps.lab import Lab
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken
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
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.traffic import (
    burst,
    drain,
    to_edge,
)
from ratetraps.promises.subject import Subject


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
            lab.trace.allow("ana", 0, number + admitted, least=number + 1)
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

    # A request every 1.001 ms, which a limiter that counts whole milliseconds rounds up to 2.
    yield Scenario([evenly(traffic.ask(Rate(999, 1)), 2.6)])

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

    # A window may be made longer for some users, to spread their resets.
    users = [traffic.ask(Rate(20, 60), f"user{number}") for number in range(10)]
    yield Scenario([evenly(ask, 1.2) for ask in users], extra=True)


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
            yield Finding(detail, refusal, rules.must_be_admitted(refusal))


STEADY = Promise(steady, (Search(steady_scenarios, [first_refusals_have_a_reason]),))
