"""Control runs. They repeat a failed scenario without the thing that its promise is about.

If a control run breaks the same rule, that thing was not the cause, and the finding is dropped.
For example, a fixed window admits too many at a window's edge even without a race.
"""

from collections.abc import Callable, Sequence
from operator import attrgetter

from ratetraps.search.events import PauseUntil, Send
from ratetraps.search.history import History, Outcome
from ratetraps.search.scenario import Event, on_one_healthy_server

# From the events of a scenario and its history, it makes the events of a control run.
Control = Callable[[Sequence[Event], History], Sequence[Event]]


def without_accidents(events: Sequence[Event], history: History) -> list[Event]:
    return on_one_healthy_server(events)


def when_they_started(events: Sequence[Event], history: History) -> list[Event]:
    return _one_at_a_time(history, attrgetter("started"))


def when_they_ended(events: Sequence[Event], history: History) -> list[Event]:
    return _one_at_a_time(history, attrgetter("ended"))


# The same requests at the same times, so that they fall into the same windows. A request that waits
# for a lock may read the time before its wait or after it. So there is a run for each.
AT_THE_SAME_TIMES = (when_they_started, when_they_ended)


def _one_at_a_time(history: History, time_of: Callable[[Outcome], float]) -> list[Event]:
    """Each request goes to one healthy server, at the given time."""
    events: list[Event] = []
    for outcome in sorted(history.outcomes, key=time_of):
        events += [PauseUntil(time_of(outcome)), Send(outcome.request.on(0), gap=0)]
    return events
