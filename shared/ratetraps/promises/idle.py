"""`idle`: the promise that a pause earns no more than the rate."""

import math
from collections.abc import Iterator

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Pause,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import PauseUntilExpiry
from ratetraps.promises.search.traffic import (
    burst,
    drain,
    to_edge,
)
from ratetraps.promises.subject import Subject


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
        lab.trace.allow("ana", pause, admitted, most=most)
        if admitted > most:
            raise Broken(
                f"a pause of {pause:.0f} s earned {admitted}, where {rate} allows at most {most}",
                at=first_wrong(a.requests, most),
            )
    return "no pause earns more than the rate"


def idle_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """Each stays within one window on the clock, since what an edge allows is `edge`'s concern."""
    rates = [Rate(15, 10), Rate(9, 1), Rate(10, HOUR), Rate(40, 7), Rate(12, 4 * WEEK)]
    # A TTL may round a token's time to whole seconds, lose whole days, or be capped.
    rates += [Rate(15, 22), Rate(8, 36 * HOUR), Rate(12, 31 * DAY)]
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


IDLE = Promise(idle, (Search(idle_scenarios, [rules.within_the_rate]),))
