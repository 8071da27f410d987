"""Makes a failing scenario short enough to read, by dropping and simplifying its events."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ratetraps.promises.search.scenario import Event, Scenario

# The effort is counted and not timed, so the result is the same on every machine.
MAX_REQUESTS = 8000
_COST_OF_A_SCENE = 25  # in requests


def shrink(scenario: Scenario, still_fails: Callable[[Scenario], bool]) -> Scenario:
    budget, shrunk = MAX_REQUESTS, True

    def attempt(events: Sequence[Event]) -> bool:
        nonlocal scenario, budget, shrunk
        if budget <= 0:
            return False
        candidate = replace(scenario, events=events)
        budget -= candidate.cost + _COST_OF_A_SCENE
        if not still_fails(candidate):
            return False
        scenario, shrunk = candidate, True
        return True

    while shrunk and budget > 0:
        shrunk, size = False, len(scenario.events)
        while size := size // 2 if size > 1 else 0:
            start = 0
            while start < len(events := scenario.events):
                if not attempt([*events[:start], *events[start + size :]]):
                    start += size
        for index in range(len(scenario.events)):
            while any(map(attempt, _simplified(scenario.events, index))):
                pass
    return scenario


def _simplified(events: Sequence[Event], index: int) -> Iterator[Sequence[Event]]:
    return ([*events[:index], simpler, *events[index + 1 :]] for simpler in events[index].simpler())
