"""Makes a failing scenario short enough to read, by dropping and simplifying its events."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from ratetraps.search.scenario import Event, Scenario

# Effort is counted in the servers' turns and not timed, so the result is the same everywhere.
MAX_EFFORT = 12_000

Attempt = Callable[[Scenario], tuple[bool, int]]  # whether it still fails, and the effort spent


def shrink(scenario: Scenario, run: Attempt) -> Scenario:
    budget, shrunk = MAX_EFFORT, True

    def attempt(events: Sequence[Event]) -> bool:
        nonlocal scenario, budget, shrunk
        if budget <= 0:
            return False
        candidate = replace(scenario, events=events)
        still_fails, effort = run(candidate)
        budget -= effort
        if still_fails:
            scenario, shrunk = candidate, True
        return still_fails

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
