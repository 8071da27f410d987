"""The state of one run of a scenario. Events act on it, and it writes down the history.

Some events leave a *choice* open: the order of a few requests, or the step at which an accident
comes. A run follows the choices that it is given, and takes the first option after those. Each
option that it does not take becomes an alternative, which the explorer runs later.
"""

from bisect import insort
from collections.abc import Sequence
from itertools import count
from operator import attrgetter
from typing import NamedTuple, TypeVar

from ratetraps.lab import Call, Fault
from ratetraps.lab.scheduler import Prefix
from ratetraps.protocol import SECOND
from ratetraps.search.history import History, Outage, Outcome, Stop
from ratetraps.search.request import Request
from ratetraps.subject.broken import Broken, Raised
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.file import Subject

Choice = int | Prefix
Choices = tuple[Choice, ...]
C = TypeVar("C", int, Prefix)


class Started(NamedTuple):
    """A request that is under way."""

    request: Request
    pending: PendingRequest
    driver: ServerDriver
    was_connected: bool

    @property
    def call(self) -> Call:
        return self.pending.call

    def decision(self) -> tuple[bool | None, Broken | None]:
        """Whether it was admitted, and the error if it failed. The first is None if the request
        got no decision, as when its server died."""
        if self.call.ended is None:
            return None, None
        try:
            return self.pending.admitted, None
        except Broken as error:
            return None, None if self.request.excuses(error) else error


class EventEnd(NamedTuple):
    latest_call: int
    seconds: float  # that the event took


class Runner:
    """With `last_call`, it stops once that call has ended, so that a timeline ends there.
    With `skip_impossible`, it leaves out the planned turns that this run cannot take."""

    def __init__(
        self,
        subject: Subject,
        choices: Choices = (),
        *,
        last_call: int = 0,
        skip_impossible: bool = False,
    ) -> None:
        self.subject, self.lab = subject, subject.lab
        self.skip_impossible = skip_impossible
        self.history = History()
        self.choices: list[Choice] = []  # those that have been made
        self.alternatives: list[Choices] = []
        self.event_ends: list[EventEnd] = []
        self.latest_call = 0
        self.fault: Fault | None = None
        self.interrupted: Started | None = None  # the request that an accident hits
        self.old_keys: set[bytes] = set()  # those that were there when that request began
        self.judging = True  # while it is false, requests are left out of the history
        self.done = False
        self.accepted: list[Request] = []  # see Request.resolve
        self.servers: dict[int, ServerDriver] = {}
        self._planned = choices
        self._last_call = last_call
        self._numbers = count(1)
        self._usual_settings = ""  # the first that the timeline has noted
        self._settings: dict[str, str] = {}  # of the users whose settings differ from those

    def choose(self, first: C) -> C:
        """Make the next planned choice. If none is planned, take the `first` option."""
        planned = self._planned[len(self.choices) :]
        choice = planned[0] if planned and isinstance(planned[0], type(first)) else first
        self.choices.append(choice)
        return choice

    def offer(self, *others: Choice) -> None:
        """Name other options for the latest choice."""
        # For all but the last planned choice, an earlier run has already offered the options.
        if len(self._planned) <= len(self.choices):
            self.alternatives += [(*self.choices[:-1], other) for other in others]

    def server(self, number: int) -> ServerDriver:
        """A server starts when it is first needed, and again after it has died."""
        if number not in self.servers or not self.servers[number].server.alive:
            self.servers[number] = self.subject.server()
        return self.servers[number]

    def set_fault(self, fault: Fault | None, every: int = 1) -> None:
        """End the current outage, if there is one. With a fault, begin the next."""
        outages = self.history.outages
        if self.fault:
            outages[-1] = outages[-1]._replace(ended=self.lab.now)
        was_failing = self.fault is not None
        self.fault = fault
        if fault:
            outages.append(Outage(fault, self.lab.now, ended=float("inf")))
            self.lab.break_redis(fault, every)
        elif was_failing:
            self.lab.restore_redis()

    def prepare(self, *requests: Request) -> None:
        """Start the servers of these requests, and note their settings in the timeline."""
        for request in requests:
            self.server(request.server)
            self.note_settings(request)

    def note_settings(self, request: Request) -> None:
        """The timeline shows the first request's settings, and later those that differ."""
        if not request.decides or not self.lab.trace.recording or self.lab.trace.is_folding:
            return
        if not self._usual_settings:
            self._usual_settings = request.settings
            self.lab.trace.note(request.settings)
        elif self._settings.get(request.who, self._usual_settings) != request.settings:
            self._settings[request.who] = request.settings
            self.lab.trace.note(f"now for {request.who}: {request.settings}")

    def start(self, request: Request) -> Started | None:
        if not (resolved := request.resolve(next(self._numbers), self.accepted)):
            return None
        driver = self.server(resolved.server)
        was_connected = driver.server.proxy.is_connected
        started = Started(resolved, resolved.start(driver), driver, was_connected)
        self.latest_call = started.call.id
        return started

    def advance(self, started: Started, turns: int | None) -> None:
        """Give a request so many turns. With None, that number is a choice."""
        taken = self.choose(0) if turns is None else turns
        started.driver.advance(taken)
        if turns is None and started.call.busy:
            self.offer(taken + 1)

    def record(self, started: Started, *, in_crowd: bool = False) -> Outcome:
        """Let a request end, and add it to the history."""
        request, call, server = started.request, started.call, started.driver.server
        server.finish()
        if request.may_finish_late:
            self.lab.timers.fire(due_by=server.clock.now + round(request.may_finish_late * SECOND))
        self.lab.timers.note_late()
        decision, error = started.decision()
        outcome = Outcome(
            request,
            started=call.started,
            ended=self.lab.now if call.ended is None else call.ended,
            admitted=decision is True,
            refused=decision is False,
            value=call.value,
            warnings=call.warnings,
            steps=self.subject.profile.limiter_steps(call.steps),
            fault=self.fault,
            call=call.id,
            in_crowd=in_crowd,
            was_connected=started.was_connected,
            healthy_seconds=self.subject.profile.healthy_seconds,
        )
        if self.judging:
            insort(self.history.outcomes, outcome, key=attrgetter("ended"))
            if error:
                self.stop(error, outcome)
        if outcome.admitted and server.alive:
            self.accepted.append(request)
        if call.id == self._last_call:
            self.done = True
        return outcome

    def record_crowd(self, crowd: Sequence[Started]) -> list[Outcome]:
        by_end = sorted(crowd, key=lambda started: started.call.ended or 0)
        return [self.record(started, in_crowd=True) for started in by_end]

    def stop(self, error: Exception, outcome: Outcome | None = None) -> None:
        """End the scenario, since a request has failed or will never be answered."""
        stop = Stop("no answer", str(error), self.fault, outcome)
        if isinstance(error, Broken):
            stop = stop._replace(kind="exception" if isinstance(error, Raised) else "mistake")
        self.history.stop = self.history.stop or stop  # the first reason counts
        self.done = True
