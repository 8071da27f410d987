"""`backoff`: refused clients come back late enough, spread out, and not too late.

Here the file is the client, and the lab plays the API.
"""

import heapq
import math
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from ratetraps.lab import Call
from ratetraps.lab.trace import clock_face, duration
from ratetraps.promises import rules
from ratetraps.search.accidents import StartServer
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, log_uniform
from ratetraps.search.history import History, Outcome
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic
from ratetraps.subject.decision import shown
from ratetraps.subject.driver import PendingRequest, ServerDriver

PROCESSES = 5
FEW = 12  # clients. That is more than the API takes in a second, so they must not come all at once
MOMENT = 0.1  # seconds, in which at most half of a crowd may come back
_SHOWN = 2  # clients, in the timeline


@dataclass(frozen=True)
class Storm(Event):
    """So many clients call the API at once. It refuses all of them for `closed` seconds, with a
    Retry-After of at most `told`. Each client tries again until it gets through."""

    clients: int
    closed: float
    told: int
    processes: int = PROCESSES  # among which the clients are spread
    first_attempt: int = 1  # over 1 if they have been refused before
    room: int = 10  # requests that the API takes in each second

    @property
    def request_count(self) -> int:
        return self.clients

    @property
    def deadline(self) -> float:
        return self.closed + 120 + 2 * self.told

    def run(self, runner: Runner) -> None:
        lab = runner.lab
        began = runner.lab.now
        taken = Counter[int]()
        full = f"the API refuses {self.clients} clients, and is full for {duration(self.closed)}"
        lab.trace.note(full)
        lab.trace.note("only a few of the clients are shown")
        due = [(0.0, client, self.first_attempt) for client in range(self.clients)]  # a heap
        while due and not runner.done:
            at, client, attempt = heapq.heappop(due)
            if at >= self.closed and taken[int(at)] < self.room:
                taken[int(at)] += 1
                continue
            told = min(self.told, max(1, math.ceil(self.closed - at)))
            request = Refusal(
                f"client{client + 1}",
                server=client % self.processes,
                storm=self,
                began=began,
                at=at,
                attempt=attempt,
                retry_after=told,
            )
            lab.wait_until(began + at)
            with lab.trace.folded(attempt > self.first_attempt or client >= _SHOWN):
                started = runner.start(request)
                assert started
                wait = _wait(runner.record(started))
            if told <= wait and at + wait <= self.deadline:  # or else a rule reports it
                heapq.heappush(due, (at + wait, client, attempt + 1))


@dataclass(frozen=True, kw_only=True)
class Refusal(Request):
    """A client was refused `at` so many seconds into a storm, and is asked how long it waits."""

    storm: Storm
    began: float
    at: float
    attempt: int
    retry_after: int

    def start(self, driver: ServerDriver) -> PendingRequest:
        def outcome(call: Call) -> str:
            wait = duration(call.value) if type(call.value) in (int, float) else shown(call.value)
            attempt = f" on attempt {self.attempt}" if self.attempt > 1 else ""
            return f"{self.who} gets Retry-After {self.retry_after}{attempt}, and waits {wait}"

        arguments = self.user, self.attempt, self.retry_after
        call = driver.server.start("backoff", *arguments, outcome=outcome)
        return PendingRequest(driver.server, call, lambda _: True)


def _wait(outcome: Outcome) -> float:
    """NaN if the result is no number."""
    return float(outcome.value) if type(outcome.value) in (int, float) else math.nan


def _refusals(history: History) -> list[tuple[Outcome, Refusal]]:
    return [(o, o.request) for o in history.outcomes if isinstance(o.request, Refusal)]


def never_early(history: History) -> Iterator[Finding]:
    for outcome, request in _refusals(history):
        if not _wait(outcome) >= request.retry_after:
            template = (
                "Retry-After told {who} to wait for {told} s, but backoff() returned {wait}. It "
                "must return a number of seconds, and at least that many."
            )
            yield finding(template, outcome, told=request.retry_after, wait=shown(outcome.value))


def spread_out(history: History) -> Iterator[Finding]:
    """In a small crowd, many may meet by chance. They must only not all pick the very same time."""
    storms: dict[float, list[tuple[float, Outcome]]] = defaultdict(list)
    for outcome, request in _refusals(history):
        storms[request.began].append((request.began + request.at + _wait(outcome), outcome))
    for retries in storms.values():
        retries.sort(key=lambda retry: retry[0])
        times = [time for time, _ in retries]
        clients = len({o.request.user for _, o in retries})
        span = MOMENT
        most = clients // 2
        when = "within 0.1 s"
        if clients < FEW:
            continue
        if clients < 50:
            span = 1e-9
            most = clients - 1
            when = "at the very same time"
        for index, time in enumerate(times):
            if (together := bisect_left(times, time + span) - index) > most:
                template = "{together} of {clients} clients came back " + when
                template += ", at {at}. At most {most} may."
                yield finding(
                    template,
                    retries[index + most][1],
                    together=together,
                    clients=clients,
                    most=most,
                    at=clock_face(time),
                )
                break


def all_get_through(history: History) -> Iterator[Finding]:
    for outcome, request in _refusals(history):
        if request.at + _wait(outcome) > request.storm.deadline:
            template = (
                "After {attempt:refusal}, {who} waited for {wait:duration}, until {until}. The API "
                "had room again from {opened}, and all clients must be through by {deadline}."
            )
            earlier = [
                o for o in history.outcomes if o.who == request.who and o.call < outcome.call
            ]
            yield finding(
                template,
                outcome,
                earlier[-2:],  # they show how the wait grows
                attempt=request.attempt,
                until=clock_face(request.began + request.at + _wait(outcome)),
                wait=_wait(outcome),
                opened=clock_face(request.began + request.storm.closed),
                deadline=clock_face(request.began + request.storm.deadline),
            )


def a_crowd_is_refused(traffic: Traffic) -> Scenarios:
    """For a second, for a minute, and for longer than any cap on the wait."""
    for seconds in (1, 60, 3600):
        yield Scenario([Storm(100, seconds, told=seconds)])


def one_process_or_one_each(traffic: Traffic) -> Scenarios:
    """A process may draw its jitter only once. Or all processes may have the same random seed,
    because it is fixed or because they are forked from one parent."""
    yield Scenario([Storm(100, 1, told=1, processes=1)])
    for forked in (False, True):
        starts = [StartServer(number, forked=forked) for number in range(FEW)]
        yield Scenario([*starts, Storm(FEW, 1, told=1, processes=FEW)])


def a_long_overload(traffic: Traffic) -> Scenarios:
    """A wait that doubles with each refusal needs a cap. With jitter, a cap that is too high makes
    only a few clients late, so there are 40 clients."""
    for told in (5, 60):  # the cap may be a multiple of Retry-After
        yield Scenario([Storm(40, 900, told)])


def a_late_attempt(traffic: Traffic) -> Scenarios:
    """By the 100th attempt, a wait that grows has reached its cap. A cap that is applied after the
    jitter then gives all clients the same wait. The API has room for all at their next attempt."""
    yield Scenario([Storm(100, 1, told=1, first_attempt=100, room=100)])


def a_storm(traffic: Traffic, request: Request) -> list[Event]:
    closed = round(log_uniform(traffic.random, 1, 30))
    return [Storm(traffic.random.randint(PROCESSES, 40), closed, traffic.random.randint(1, closed))]


PROMISE = Promise(
    title="Clients that retry",
    goal="A refused client must wait at least as long as Retry-After says. Of 100 clients that are "
    "refused together, at most 50 may come back within 0.1 s. Even 12 clients must not all come "
    "back at the very same time. Once the API has room again, all must get through within two "
    "minutes plus twice the Retry-After.",
    rules=[rules.every_request_is_answered, never_early, spread_out, all_get_through],
    quick_examples=[a_crowd_is_refused],
    examples=[one_process_or_one_each, a_long_overload, a_late_attempt],
    workload=Workload(moves=[a_storm]),
)
