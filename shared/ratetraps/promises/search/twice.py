"""Shows that some requests cost a user nothing, by running the same traffic without and with them.

This is exact for any algorithm, where the common rules must allow for all algorithms at once.
"""

from collections.abc import Callable, Iterator, Sequence

from ratetraps.promises.search.events import Pause, Requests
from ratetraps.promises.search.history import Finding, History, Outcome, Rule
from ratetraps.promises.search.rules import visits
from ratetraps.promises.search.scenario import Event, Scenario
from ratetraps.promises.search.traffic import rest, to_edge


def without_and_with(
    before: Sequence[Event], refused: Requests, after: Sequence[Event]
) -> Scenario:
    """Both runs begin at the same place in a window, with a whole quota."""
    start, pause = to_edge(refused.ask.rate, before=False), Pause(refused.count * refused.gap)
    without = [start, *before, pause, *after]
    return Scenario([], [*without, rest(refused.ask), start, *before, refused, *after])


def refusals_cost_nothing(cost: Callable[[Outcome], int] = lambda _: 1) -> Rule:
    def rule(history: History) -> Iterator[Finding]:
        last = history.outcomes[-1]
        first, *_, second = visits(history.outcomes, last.ask.rate)
        due, got = (sum(cost(o) for o in run if o.admitted) for run in (first, second))
        if got < due - 1:
            yield Finding(
                f"{last.ask.who} gets {got} in all, where the same traffic without the refused "
                f"requests gets {due}: a refusal must cost nothing",
                last,
            )

    return rule
