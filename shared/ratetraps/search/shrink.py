"""Makes a failing scenario short enough to read, by dropping and simplifying its events."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from ratetraps.lab import CannotJudge
from ratetraps.search.explorer import Explorer, Failure
from ratetraps.search.finding import Finding
from ratetraps.search.scenario import Event

# Effort is counted in the servers' turns and not timed, so the result is the same everywhere.
MAX_EFFORT = 12_000
_START_EFFORT = 30  # starting a server takes as long as this many turns

Events = Sequence[Event]


def shrink(explorer: Explorer, failure: Failure) -> Failure:
    """A shorter scenario that breaks the same rule. If 10 requests too many were admitted, the
    shorter one must also show 10, and not just 1."""
    if failure.choices or failure.scenario.comparison:
        return failure  # its choices or its comparison would not fit a changed list of events
    name = failure.finding.rule
    excess = _excess(failure.finding)
    effort = 0
    rules = [rule for rule in explorer.promise.rules if rule.__name__ == name]
    one_rule = Explorer(replace(explorer.promise, rules=rules), explorer.subject)
    one_rule.ignored = explorer.ignored

    def still_fails(events: Events) -> bool:
        """If so, these events become the failure."""
        nonlocal failure, effort
        if effort >= MAX_EFFORT:
            return False
        found = None
        with suppress(CannotJudge):
            found = one_rule.failure_in(replace(failure.scenario, events=events), choices=())
        effort += sum(_START_EFFORT + server.turns for server in explorer.lab.servers)
        if found and found.finding.rule == name and _excess(found.finding) >= excess:
            failure = found
        return failure is found

    needed = max(0, failure.event_count - len(failure.scenario.set_up))
    still_fails(failure.scenario.events[:needed])
    shortest(failure.scenario.events, still_fails)
    return failure


def shortest(events: Events, still_fails: Callable[[Events], bool]) -> Events:
    """Drop and simplify events, for as long as that finds a shorter list that still fails."""
    before = None
    while events is not before:
        before, size = events, len(events)
        while size := size // 2:  # drop halves, then quarters, and at last single events
            start = 0
            while start < len(events):
                if still_fails(fewer := [*events[:start], *events[start + size :]]):
                    events = fewer
                else:
                    start += size
        for index in range(len(events)):
            while simpler := next(filter(still_fails, _simplified(events, index)), None):
                events = simpler
    return events


def _simplified(events: Events, index: int) -> Iterator[Events]:
    return ([*events[:index], simpler, *events[index + 1 :]] for simpler in events[index].simpler())


def _excess(found: Finding) -> float:
    """How many too many were admitted. More than a whole quota too many says nothing new."""
    if not found.outcome or not found.allowance or found.allowance.most is None:
        return 0
    too_many = max(0, found.allowance.admitted - found.allowance.most)
    return min(too_many, found.outcome.rate.limit)
