"""One run of a live test: it sends the requests, and writes down the history and the timeline.

On a busy machine, a sound app's own Redis timeout may fire. The app then fails open, and that looks
like one admission too many. So a request that was answered late is *doubtful*, and judge.py finds
no fault that depends on its answer.
"""

import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.lab.live.copy import Copy
from ratetraps.lab.live.exchange import BeforeStep, Exchange
from ratetraps.lab.live.process import telling_lines
from ratetraps.lab.logs import LogOrigin
from ratetraps.lab.trace import Kind, Trace
from ratetraps.live.app import LiveApp
from ratetraps.promises.address import Visit
from ratetraps.search.history import History, Outage, Outcome, Stop
from ratetraps.search.request import Request
from ratetraps.subject.app import answer_words, is_admitted
from ratetraps.subject.broken import Raised, count
from ratetraps.subject.rate import Rate, since_edge

LATE_REPLY = 0.02  # seconds in the proxy and in Redis. Few Redis timeouts are shorter
LATE_ANSWER = 0.03  # seconds more than the app usually takes
WAIT, WAIT_IN_A_FAULT = 30, 2  # seconds for an answer, beyond the app's usual time
_AFTER_A_TIMEOUT = 60  # seconds for which an app may leave Redis alone
_LAST_LINES = 3  # of what the app prints during a request


class Ended(Exception):
    """The test cannot go on. The history, or `Run.obstacle`, says why."""


class Run:
    """With `shares_copies`, other tests run at the same time."""

    def __init__(self, app: LiveApp, rate: Rate, *, shares_copies: bool = False) -> None:
        self.app, self.rate = app, rate
        self.is_repeat = False  # whether an earlier run of this test has found a fault
        self.needs_a_repeat = True  # before a fault that it finds is believed
        self.obstacle = ""  # why this run could not have shown the fault that it looks for
        self.doubtful: set[int] = set()  # the ids of calls
        self.history = History(began_at=app.origin_for(rate))
        self.trace = Trace(lambda: self.now)
        self.trace.note(self.new_user().settings)
        self._shares_copies, self._adding_a_row = shares_copies, threading.Lock()
        self._last_answer: float | None = None  # its time, if there has been no pause since

    # Time

    @property
    def now(self) -> float:
        return time.time() - self.history.began_at

    def pause(self, seconds: float) -> None:
        self._last_answer = None
        time.sleep(max(0, seconds))

    def pause_until(self, moment: float) -> None:
        self.pause(moment - self.now)

    def next_edge(self, at_least: float = 0) -> float:
        """When the clock next reads a multiple of the period, `at_least` seconds from now."""
        moment = self.now + at_least
        return moment + self.rate.period - since_edge(moment, self.rate.period)

    @property
    def burst_seconds(self) -> float:
        """About how long it takes to spend a quota."""
        mean = statistics.fmean(list(self.app.healthy_durations) or [0])
        return (self.rate.limit + 1) * max(mean, self.app.usual_seconds)

    def avoid_edges(self) -> None:
        """The count of a burst is exact only within one window, and within one second."""
        needed = 2 * self.burst_seconds + 0.1
        for length in (self.rate.period, 1):
            if (left := length - since_edge(self.now, length)) < needed < length:
                self.pause(left + 0.005)

    # Faults

    @property
    def fault(self) -> Fault | None:
        return self.app.copies[0].proxy.fault

    def set_fault(self, fault: Fault | None) -> None:
        """Only the first copy meets it."""
        outages = self.history.outages
        if fault:
            outages.append(Outage(fault, self.now, float("inf")))
        else:
            outages[-1] = outages[-1]._replace(ended=self.now)
        self.trace.accident(f"Redis {fault.value}" if fault else "Redis is back")
        self.app.copies[0].proxy.set_fault(fault)

    # Requests

    def new_user(self) -> Request:
        return self.app.new_user(self.rate)

    def copy_for(self, request: Request) -> Copy:
        return self.app.copies[request.server % len(self.app.copies)]

    def send(self, request: Request, before_step: BeforeStep = lambda _: None) -> Outcome:
        copy, call = self.copy_for(request), self.trace.new_call_id()
        is_second = bool(copy.proxy.exchanges) and not self._shares_copies
        column = f"{copy.name}2" if is_second else copy.name

        def log(kind: Kind, text: str, origin: LogOrigin | None = None) -> None:
            with self._adding_a_row:
                self.trace.add(column, kind, text, call, origin)

        if isinstance(request, Visit) and request.change:
            self.trace.add(None, "note", request.settings, call)
        is_wanted = self.app.profile.is_limiter_step
        exchange = Exchange(self.app.http_request(request), log, is_wanted, before_step)
        # A request of a burst is taken to start as the last one ends. That only favours the app.
        started = None if self.fault else self._last_answer
        with copy.turn if self._shares_copies else nullcontext():
            if self.app.healthy_durations:  # until then, what it printed at its start may matter
                copy.output.clear()
            copy.send(exchange, self.app.usual_seconds + (WAIT_IN_A_FAULT if self.fault else WAIT))
        outcome, error = self._outcome(request, exchange, call)
        self._note_doubt(outcome, exchange)
        self.history.outcomes.append(
            outcome := outcome._replace(started=started or outcome.started)
        )
        self._last_answer = outcome.ended

        if self.fault or error:
            time.sleep(0.02)  # its output may come just after its answer
            for line in telling_lines(copy.output, _LAST_LINES):
                if self.fault:
                    self.app.printed_in_outage.append(line)
                log("output", f"prints: {line}", LogOrigin("info", None))
        if exchange.response and (outcome.admitted or outcome.refused):
            self.trace.answer(request.who, outcome.admitted)
            log("outcome", answer_words(request.who, outcome.admitted, exchange.response))
        else:
            log("outcome", f"{request.who} gets no usual answer: {error}")
            self._end_on(error, outcome, timed_out=exchange.timed_out)
        return outcome

    def burst(self, request: Request, requests: int) -> list[Outcome]:
        with self.summed_up() as outcomes:
            outcomes += (self.send(request) for _ in range(requests))
        return outcomes

    def drain(self, request: Request, servers: int = 1) -> list[Outcome]:
        """A burst that goes on until it is refused, or is plainly too long."""
        with self.summed_up() as outcomes:
            for number in range(2 * request.rate.limit + 2):
                outcomes.append(self.send(request.on(request.server + number % servers)))
                if not outcomes[-1].admitted:
                    break
        return outcomes

    @contextmanager
    def summed_up(self) -> Iterator[list[Outcome]]:
        """The timeline has one row for the requests that the block puts into this list."""
        outcomes: list[Outcome] = []
        with self.trace.folded():
            yield outcomes
        if outcomes:
            request, admitted = outcomes[0].request, sum(outcome.admitted for outcome in outcomes)
            text = f"{request.who} makes {count(len(outcomes), 'request')}: {admitted} admitted"
            self.trace.sum_up(self.copy_for(request).name, text)

    @contextmanager
    def unjudged(self) -> Iterator[None]:
        """The requests in this block leave no record. If one fails, the block ends."""
        kept = self.history, self.obstacle
        self.history = replace(self.history, outcomes=[])
        with suppress(Ended), self.trace.folded():
            yield
        (self.history, self.obstacle), self._last_answer = kept, None

    def _outcome(
        self, request: Request, exchange: Exchange, call: int
    ) -> tuple[Outcome, Raised | None]:
        decision, error = None, None
        try:
            if not exchange.response:
                raise Raised(exchange.error)
            decision = is_admitted(exchange.response["status"], self.app.route, self.app.profile)
        except Raised as raised:
            error = raised
        times = (moment - self.history.began_at for moment in (exchange.started, exchange.ended))
        answer = decision is True, decision is False, exchange.response
        outcome = Outcome(request, next(times), next(times), *answer, call=call)
        return outcome._replace(steps=list(exchange.steps), fault=self.fault), error

    def _note_doubt(self, outcome: Outcome, exchange: Exchange) -> None:
        app, is_healthy = self.app, not self.trace.accidents
        is_late = outcome.duration > app.usual_seconds + LATE_ANSWER
        is_late |= exchange.slowest_reply > LATE_REPLY
        is_cautious = not outcome.steps and time.time() < app.last_late_answer + _AFTER_A_TIMEOUT
        # After an accident of the lab's own, an error is no matter of luck.
        if (is_late or is_cautious) and (is_healthy or outcome.admitted or outcome.refused):
            self.doubtful.add(outcome.call)
        if is_healthy and is_late:
            app.last_late_answer = time.time()
        if is_healthy and outcome.admitted:
            app.healthy_durations.append(outcome.duration)

    def _end_on(self, error: Raised | None, outcome: Outcome, *, timed_out: bool) -> None:
        """During a fault, the rule about the deadline judges a request that timed out."""
        if timed_out and not self.fault:
            self.obstacle = str(error)
        elif error and not timed_out:
            if outcome.request.excuses(error):
                return
            self.history.stop = Stop("exception", str(error), self.fault, outcome)
        raise Ended
