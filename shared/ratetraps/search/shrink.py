"""Makes a failing scenario short enough to read, by dropping and simplifying its events."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ratetraps.lab import CannotJudge
from ratetraps.search.explorer import Explorer, Failure
from ratetraps.search.finding import Finding
from ratetraps.search.scenario import Event

# Effort is counted in the servers' turns and not timed, so the result is the same everywhere.
MAX_EFFORT = 12_000
_START_EFFORT = 30  # starting a server takes as long as this many turns


def shrink(explorer: Explorer, failure: Failure) -> Failure:
    """A shorter scenario that breaks the same rule, and admits as many requests too many."""
    if failure.choices or failure.scenario.twin:
        return failure  # they would not fit other events
    name, excess, effort = failure.finding.rule, _excess(failure.finding), 0
    rules = [rule for rule in explorer.promise.rules if rule.__name__ == name]
    one_rule = Explorer(replace(explorer.promise, rules=rules), explorer.subject)
    one_rule.ignored = explorer.ignored

    def still_fails(events: Sequence[Event]) -> bool:
        """If so, these events become the failure."""
        nonlocal failure, effort
        if effort >= MAX_EFFORT:
            return False
        found, shorter = None, replace(failure.scenario, events=events)
        with suppress(CannotJudge):
            found = one_rule.failure_in(shorter, (), with_control=True)
        effort += sum(_START_EFFORT + server.turns for server in explorer.lab.servers)
        if found and found.finding.rule == name and _excess(found.finding) >= excess:
            failure = found
        return failure is found

    needed = max(0, failure.event_count - len(failure.scenario.set_up))
    still_fails(failure.scenario.events[:needed])
    before = None
    while failure is not before:
        before, size = failure, len(failure.scenario.events)
        while size := size // 2:  # drop halves, then quarters, and at last single events
            start = 0
            while start < len(events := failure.scenario.events):
                if not still_fails([*events[:start], *events[start + size :]]):
                    start += size
        for index in range(len(failure.scenario.events)):
            while any(map(still_fails, _simplified(failure.scenario.events, index))):
                pass
    return failure


def _simplified(events: Sequence[Event], index: int) -> Iterator[Sequence[Event]]:
    return ([*events[:index], simpler, *events[index + 1 :]] for simpler in events[index].simpler())


def _excess(found: Finding) -> float:
    """How many too many were admitted. More than a whole quota too many says nothing new."""
    if not found.request or not found.allowance or found.allowance.most is None:
        return 0
    too_many = max(0, found.allowance.admitted - found.allowance.most)
    return min(too_many, found.request.ask.rate.limit)
