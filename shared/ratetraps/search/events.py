"""The events of a plain run: requests one after another, pauses, and looks at Redis."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from ratetraps.lab.trace import duration, words
from ratetraps.search.history import History, Outcome, Size
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Event, on_one_healthy_server, run_all
from ratetraps.subject.broken import count
from ratetraps.subject.driver import LATENCY
from ratetraps.subject.rate import since_edge


@dataclass(frozen=True)
class Send(Event):
    """Requests one after another, each `gap` seconds after the last. By default, a burst."""

    request: Request
    count: int = 1
    gap: float = LATENCY
    until_refused: bool = False
    servers: int = 1  # they go to this many in turn
    shown: int = 0  # the timeline shows this many in full, and sums up the others
    quota_left: float = 1  # the part of the quota that is probably left, for `request_count`

    @property
    def request_count(self) -> int:
        until_refused = round(self.quota_left * self.request.rate.limit) + 1
        return min(self.count, until_refused) if self.until_refused else self.count

    def run(self, runner: Runner) -> None:
        requests = [self.request.on(self.request.server + number) for number in range(self.servers)]
        runner.prepare(*requests)
        began, answers = runner.lab.now, []
        for number in range(self.count):
            with runner.lab.trace.folded(number >= self.shown):
                runner.lab.wait_until(began + (number + 1) * self.gap)
                if not (started := runner.start(requests[number % self.servers])):
                    break
                answers.append(runner.record(started).admitted)
            if runner.done or (self.until_refused and not answers[-1]):
                break
        if len(answers) > self.shown and not runner.done:
            is_total = self.shown > 0 and self.request.decides
            runner.server(self.request.server).sum_up(self._summary(answers), is_total=is_total)

    def _summary(self, answers: list[bool]) -> str:
        made = count(len(answers), "request")
        if not self.request.decides:
            return f"{made} {'ends' if len(answers) == 1 else 'end'}"
        text = f"{self.request.who} makes {made}"
        if self.request.user == NEW_USER:
            text = f"{made} by new users" if answers[1:] else "a new user makes 1 request"
        if self.request.cost > 1:
            text += f" with a cost of {self.request.cost}"
        if len(answers) > 1 and self.gap >= 0.001:
            text += f", {duration(self.gap)} apart"
        if len(answers) > 1 and self.servers > 1:
            text += f", to {self.servers} servers in turn"
        return f"{text}: {sum(answers)} admitted"

    def simpler(self) -> Iterator[Event]:
        if self.gap >= 0.001:
            yield Pause(self.count * self.gap)
        for fewer in dict.fromkeys([1, self.count // 2, self.count * 7 // 8]):
            if 0 < fewer < self.count and not self.until_refused:  # a whole drain shows the harm
                yield replace(self, count=fewer)
        if self.servers > 1:
            yield replace(self, servers=self.servers // 2)

    def nudged(self, seconds: float) -> Event:
        """A slow pace changes a little. A burst is spread out, if it then still takes a
        negligible part of the period."""
        if self.gap > 500 * abs(seconds):
            return replace(self, gap=self.gap + seconds)
        is_short = self.request_count * abs(seconds) < self.request.rate.period / 500
        return replace(self, gap=abs(seconds)) if self.gap < abs(seconds) and is_short else self

    def as_plain_traffic(self) -> Sequence[Event]:
        return [replace(self, request=self.request.on(0), servers=1)]


@dataclass(frozen=True)
class Repeat(Event):
    """The same events many times. The timeline shows only the note."""

    note: str
    times: int
    events: Sequence[Event]

    @property
    def request_count(self) -> int:
        return self.times * sum(event.request_count for event in self.events)

    def run(self, runner: Runner) -> None:
        if first := next((event for event in self.events if isinstance(event, Send)), None):
            runner.note_settings(first.request)
        runner.lab.trace.note(f"{count(self.times, 'time')}: {self.note}")
        with runner.lab.trace.folded():
            run_all([*self.events] * self.times, runner)

    def simpler(self) -> Iterator[Event]:
        if self.times > 1:
            yield replace(self, times=self.times // 2)

    def as_plain_traffic(self) -> Sequence[Event]:
        return [replace(self, events=on_one_healthy_server(self.events))]


@dataclass(frozen=True)
class Pause(Event):
    seconds: float

    def run(self, runner: Runner) -> None:
        runner.lab.wait(self.seconds)

    def nudged(self, seconds: float) -> Event:
        return replace(self, seconds=max(0, self.seconds + seconds))


@dataclass(frozen=True)
class PauseUntil(Event):
    time: float  # in seconds since the run began

    def run(self, runner: Runner) -> None:
        runner.lab.wait_until(self.time)


@dataclass(frozen=True)
class PauseUntilEdge(Event):
    """Wait until `offset` seconds after the clock next reads a multiple of `period`."""

    period: float
    offset: float

    def run(self, runner: Runner) -> None:
        runner.lab.wait(self.period - since_edge(runner.lab.now - self.offset, self.period))


@dataclass(frozen=True)
class PauseUntilExpiry(Event):
    """Wait until `offset` seconds after a key next expires. If none does within `most` seconds,
    wait for `otherwise` instead."""

    offset: float
    most: float
    otherwise: float

    def run(self, runner: Runner) -> None:
        lab = runner.lab
        times = [lab.expiry(key) + self.offset for key in runner.subject.stored()]
        soon = [time for time in times if lab.now < time <= lab.now + self.most]
        lab.wait_until(min(soon, default=lab.now + self.otherwise))


@dataclass(frozen=True)
class Retry(Event):
    """Wait for as long as the last answer says, and then make the request again."""

    request: Request
    wait: Callable[[Outcome, History], float | None]  # gives seconds, or None for no retry
    early_by: float = 0  # seconds that it waits less than that. Below 0, it waits for longer
    request_count = 1

    def run(self, runner: Runner) -> None:
        for last in runner.history.outcomes[-1:]:
            if (seconds := self.wait(last, runner.history)) is not None:
                runner.lab.wait(max(0, seconds - self.early_by))
                Send(self.request, shown=1).run(runner)


@dataclass(frozen=True)
class RecordKeys(Event):
    """Add the keys in Redis to the history. The timeline names those that are new."""

    def run(self, runner: Runner) -> None:
        known = {key.name for snapshot in runner.history.snapshots for key in snapshot}
        runner.history.snapshots.append(keys := runner.subject.stored())
        new = [key for key in keys if key.name not in known] or keys
        names = [words([key.name]) + ("" if key.deadline else " (no TTL)") for key in new]
        more = f", and {len(names) - 3} more" if names[3:] else ""
        what = f"the key{'s' if names[1:] else ''} {', '.join(names[:3])}" if names else "no key"
        runner.lab.trace.note(f"Redis holds {what}{more}")


@dataclass(frozen=True)
class NotShown(Event):
    """Events that only help to judge, and that the timeline leaves out."""

    events: Sequence[Event]

    @property
    def request_count(self) -> int:
        return sum(event.request_count for event in self.events)

    def run(self, runner: Runner) -> None:
        with runner.lab.trace.folded():
            run_all(self.events, runner)


@dataclass(frozen=True)
class Unjudged(Event):
    """Events whose requests are left out of the history, because any answer to them is right.
    A control run keeps them, with their faults."""

    events: Sequence[Event]

    def run(self, runner: Runner) -> None:
        runner.judging = False
        run_all(self.events, runner)
        runner.judging = True


@dataclass(frozen=True)
class RecordSize(Event):
    """Add to the history how many bytes Redis holds."""

    def run(self, runner: Runner) -> None:
        stored = sum(key.size for key in runner.subject.stored())
        runner.history.sizes.append(Size(stored, len(runner.history.outcomes)))


@dataclass(frozen=True)
class Note(Event):
    text: str

    def run(self, runner: Runner) -> None:
        runner.lab.trace.note(self.text)
