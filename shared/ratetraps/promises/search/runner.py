"""Runs a scenario in the lab, and writes down its history."""

from bisect import bisect_right
from itertools import count

from ratetraps.lab import DoesNotLoad, Fault
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.search.history import History, Outage, Outcome
from ratetraps.promises.search.scenario import Ask, Scenario
from ratetraps.promises.subject import Subject


class Runner:
    """With `last_call`, it stops once that call has ended, so that a timeline ends there."""

    def __init__(self, subject: Subject, last_call: int = 0) -> None:
        self.subject, self.lab = subject, subject.lab
        self.history = History()
        self.fault: Fault | None = None
        self.done = False
        self.event_ends: list[int] = []  # the number of outcomes after each event
        self._servers: dict[int, ServerDriver] = {}
        self._last_call = last_call
        self._numbers = count(1)
        self._settings: dict[str, str] = {}  # as last noted, by user

    def run(self, scenario: Scenario) -> History:
        self.lab.reset()
        for event in scenario:
            if not self.done:
                event.run(self)
                self.event_ends.append(len(self.history.outcomes))
        self.history.output = [text for server in self.lab.servers for text in server.output]
        return self.history

    def events_up_to(self, outcome: Outcome | None) -> int:
        """How many events it took to get to an outcome, by default to the end."""
        if not outcome:
            return len(self.event_ends)
        index = [other.call for other in self.history.outcomes].index(outcome.call)
        return bisect_right(self.event_ends, index) + 1

    def in_context(self, problem: str) -> str:
        return f"while Redis {self.fault.value}, {problem}" if self.fault else problem

    def server(self, number: int) -> ServerDriver:
        """A server starts when it is first needed, and again after it has died."""
        if number not in self._servers or not self._servers[number].server.alive:
            self.start_server(number)
        return self._servers[number]

    def start_server(
        self, number: int, skew: float = 0, *, forked: bool = False, password: str = ""
    ) -> None:
        try:
            self._servers[number] = self.subject.server(skew=skew, forked=forked, password=password)
        except DoesNotLoad as error:
            if self.fault:
                raise Broken(f"a new server must start, and cannot: {error}") from None
            if not password:
                raise
            self.start_server(number)  # the file reads its URL by hand, and expects no password

    def set_fault(self, fault: Fault | None, every: int = 1) -> None:
        outages, now = self.history.outages, self.lab.now
        if self.fault:
            outages[-1] = outages[-1]._replace(ended=now)
        if fault:
            outages.append(Outage(fault, now, float("inf")))
            self.lab.break_redis(fault, every)
        elif self.fault:
            self.lab.restore_redis()
        self.fault = fault

    def note_settings(self, ask: Ask) -> None:
        if ask.decides and self._settings.get(ask.user) != ask.settings:
            self._settings[ask.user] = ask.settings
            self.lab.trace.note(ask.settings)

    def start(self, ask: Ask) -> tuple[Ask, Request] | None:
        resolved = ask.resolve(self.history, next(self._numbers))
        return (resolved, resolved.start(self.server(resolved.server))) if resolved else None

    def record(self, ask: Ask, request: Request) -> Outcome:
        """Let a request end, and add it to the history."""
        call = request.call
        call.server.finish()
        admitted = call.ended is not None and request.admitted
        outcome = Outcome(
            ask,
            call.started,
            self.lab.now if call.ended is None else call.ended,
            admitted,
            call.ended is not None and not admitted,
            call.value,
            call.warnings,
            call.steps,
            self.fault,
            call.id,
        )
        self.history.outcomes.append(outcome)
        self.done |= call.id == self._last_call
        return outcome
