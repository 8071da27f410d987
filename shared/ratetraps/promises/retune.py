"""`retune`: a changed limit governs an active user within one period."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import groupby, pairwise

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, Rate
from ratetraps.promises.search import (
    Ask,
    Finding,
    History,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import burst, drain, pace, repeated_drains
from ratetraps.promises.subject import Subject


def retune(lab: Lab, impl: Subject) -> str:
    """A raised or lowered limit governs an active user within one period."""
    low, high = impl.rate(Rate(3, 60)), impl.rate(Rate(10, 60))
    for old, new in lab.each([(high, low), (low, high)]):
        a = impl.server(old)
        a.spend("ana", 1)
        lab.trace.note(f"the limit changes from {old} to {new}")
        a = replace(a, rate=new)
        lab.wait(0.6 * new.period)
        a.spend("ana", 1)
        lab.wait(0.6 * new.period)
        began, admitted = lab.now, a.spend("ana", high.limit)
        # A sliding counter may still hold the two earlier requests against her, and round up.
        least, most = new.limit - 3, new.limit + new.earned_meanwhile(lab.now - began)
        lab.trace.allow("ana", began, admitted, least=least, most=most)
        if not least <= admitted <= most:
            due = f"at least {least} are due" if admitted < least else f"{most} are allowed"
            raise Broken(
                f"over a period after the limit changed to {new}, a burst gets {admitted}, "
                f"where {due}",
                at=first_wrong(a.requests, most),
            )
    return "lowered and raised"


def retune_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    def stay_active(ask: Ask) -> Requests:
        return Requests(ask, 4, 0.41 * ask.rate.period)

    for period in (60, 2, DAY):
        low, high = traffic.asks(Rate(4, period), Rate(24, period))
        drains = repeated_drains(low, 0.4, 2)
        # Lowered for a light user, for a busy one, and for one who has just spent the old quota.
        yield Scenario([pace(high, 0.1, 1), pace(low, 0.5, 1.2), *drains])
        yield Scenario([pace(high, 1.2, 1), pace(low, 3, 1.2), *drains])
        yield Scenario([drain(high), pace(low, 0.5, 3)])
        # Raised for a user who is at the old limit.
        yield Scenario([drain(low), pace(low, 1.3, 1), pace(high, 0.2, 1.3), drain(high)])

    # Small changes, one after another, and back to the first limit.
    for limits in [(40, 50, 40), (40, 33, 45)]:
        asks = traffic.asks(*(Rate(limit, HOUR) for limit in limits))
        yield Scenario([*map(stay_active, asks[:2]), drain(asks[1], 0)])
        yield Scenario([*map(stay_active, asks), drain(asks[2], 0)])
    # The refill must follow too, and not only the size.
    old, new = traffic.asks(Rate(12, 60), Rate(6, 60))
    yield Scenario([drain(old), pace(new, 2.3, 7)])
    yield Scenario([drain(new), pace(old, 0.8, 6)])
    # What was spent under a high limit is no debt to pay off under a low one.
    high, low = traffic.asks(Rate(60, 60), Rate(10, 60))
    yield Scenario([drain(high), pace(low, 0.3, 4)])
    # From a very large limit, and to one.
    one, many = traffic.asks(Rate(1, 60), Rate(5000, 60))
    yield Scenario([burst(many, 30), stay_active(one), drain(one, 0)])
    yield Scenario([drain(one), stay_active(many), burst(many, 30)])
    # Even a change of one percent must take effect.
    old, new = traffic.asks(Rate(200, HOUR), Rate(198, HOUR))
    yield Scenario([stay_active(old), stay_active(new), drain(new, 0)], extra=True)


def the_new_limit_governs(history: History) -> Iterator[Finding]:
    stretches = [list(same) for _, same in groupby(history.outcomes, lambda o: o.ask.rate)]
    refusals = list(rules.refusals_follow_requests(history))
    for [*_, old], new in pairwise(stretches):
        due = new[0].ended + 1.1 * new[0].ask.rate.period
        later = History([outcome for outcome in new if outcome.started >= due])
        for finding in [*rules.within_fixed_windows(later), *_bursts(later), *refusals]:
            if finding.outcome in later.outcomes:
                change = f"over a period after the limit changed from {old.ask.rate}"
                yield finding._replace(detail=f"{change}, {finding.detail}")


def _bursts(history: History) -> Iterator[Finding]:
    """Requests that all come within a millisecond get no more than a quota."""
    for _, instant in groupby(history.outcomes, lambda o: o.started // rules.MILLISECOND):
        yield from rules.no_more_than_a_quota(History(list(instant)))


RETUNE = Promise(retune, (Search(retune_scenarios, [the_new_limit_governs]),))
