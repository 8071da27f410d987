"""A scenario is immutable data: a list of events. See events.py, crowd.py and accidents.py."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from ratetraps.lab import DoesNotLoad, Unanswered
from ratetraps.lab.timers import TIMERS_ON_TIME
from ratetraps.search.history import History
from ratetraps.search.runner import EventEnd, Runner
from ratetraps.subject.broken import Broken


@dataclass(frozen=True)
class Event:
    @property
    def request_count(self) -> int:
        """About how many requests it makes."""
        return 0

    @property
    def circumstance(self) -> str:
        """What a failure should mention, because a reader would not assume it."""
        return ""

    def run(self, runner: Runner) -> None:
        raise NotImplementedError

    def simpler(self) -> Iterator["Event"]:
        """What the shrinker may try in its place, the boldest first."""
        return iter(())

    def nudged(self, seconds: float) -> "Event":
        """The same event, with its timing off by so much."""
        return self

    def as_plain_traffic(self) -> Sequence["Event"]:
        """Its requests and pauses, with no accident, no overlap and no second server."""
        return [self]


@dataclass(frozen=True)
class Scenario:
    """The shrinker changes only `events`, so a rule can rely on `set_up` and `ending`.

    The `comparison` is a second list of events, which runs separately. A rule can compare the two
    histories. That is exact for any algorithm, while a bound must leave room for all algorithms.
    """

    events: Sequence[Event]
    set_up: Sequence[Event] = ()
    ending: Sequence[Event] = ()
    comparison: Sequence[Event] = ()
    timers_on_time: int = TIMERS_ON_TIME
    has_control_runs: bool = field(default=True, compare=False)  # see control.py
    # For the random numbers that the limiter draws. Stream gives each scenario another one.
    seed: str = field(default="", compare=False)

    def __iter__(self) -> Iterator[Event]:
        return iter([*self.set_up, *self.events, *self.ending])

    @property
    def request_count(self) -> int:
        return sum(event.request_count for event in [*self, *self.comparison])

    def with_only(self, events: Sequence[Event]) -> "Scenario":
        """Other events, which run under the same conditions."""
        return Scenario(events, timers_on_time=self.timers_on_time, seed=self.seed)

    def without_control_runs(self) -> "Scenario":
        return replace(self, has_control_runs=False)

    def run(self, runner: Runner) -> History:
        runner.lab.reset(self.seed)
        runner.lab.timers.most_on_time = self.timers_on_time
        try:
            for event in self:
                began = runner.lab.now
                run_all([event], runner)
                runner.event_ends.append(EventEnd(runner.latest_call, runner.lab.now - began))
        except (Broken, Unanswered) as error:
            runner.stop(error)
        except DoesNotLoad as error:
            if not runner.fault:
                raise
            runner.stop(Broken(f"A new server cannot start: {error}"))
        runner.history.output = [text for server in runner.lab.servers for text in server.output]
        runner.history.late_timers = runner.lab.timers.late
        return runner.history


def on_one_healthy_server(events: Sequence[Event]) -> list[Event]:
    """The same traffic, one request at a time, on one server with a true clock and no accident."""
    return [plain for event in events for plain in event.as_plain_traffic()]


def compared_with_one_server(*events: Event) -> Scenario:
    return Scenario(events, comparison=on_one_healthy_server(events))


def run_all(events: Sequence[Event], runner: Runner) -> None:
    for event in events:
        if not runner.done:
            event.run(runner)
