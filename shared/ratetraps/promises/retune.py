"""`retune`: a changed limit governs an active user within one period."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, Rate
from ratetraps.promises.search import (
    Finding,
    History,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import drain, pace, repeated_drains


def retune_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    for period in (60, 2, DAY):
        low, high = traffic.asks(Rate(4, period), Rate(24, period))
        drains = repeated_drains(low, 0.4, 2)
        # Lowered for a light user, for a busy one, and for one who has just spent the old quota.
        yield Scenario([pace(high, 0.1, 1), pace(low, 0.5, 1.2), *drains])
        yield Scenario([pace(high, 1.2, 1), pace(low, 3, 1.2), *drains])
        yield Scenario([drain(high), pace(low, 0.5, 3)])
        # Raised for a user who is at the old limit.
        yield Scenario([drain(low), pace(low, 1.3, 1), pace(high, 0.2, 1.3), drain(high)])


def the_new_limit_governs(history: History) -> Iterator[Finding]:
    for old, new in pairwise(history.outcomes):
        if old.ask.rate != new.ask.rate:
            due = new.ended + 1.1 * new.ask.rate.period
            later = replace(history, outcomes=[o for o in history.outcomes if o.started >= due])
            for detail, outcome, allowance in [
                *rules.within_fixed_windows(later),
                *rules.refusals_follow_requests(history),
            ]:
                if outcome and outcome.started >= due:
                    change = f"over a period after the limit changed from {old.ask.rate}"
                    yield Finding(f"{change}, {detail}", outcome, allowance)


RETUNE = Promise(None, (Search(retune_scenarios, [the_new_limit_governs]),))
