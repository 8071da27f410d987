"""Requests that run at the same time.

Two or three requests can run in every order. More requests have too many orders. So each of the
other events picks one order that is hard on a limiter.
"""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Literal

from ratetraps.lab import Call, Lab
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.scheduler import Prefix, Schedule
from ratetraps.lab.servers.server import soonest
from ratetraps.lab.trace import duration
from ratetraps.protocol import SECOND
from ratetraps.search.events import Send
from ratetraps.search.request import Request
from ratetraps.search.runner import Runner, Started
from ratetraps.search.scenario import Event
from ratetraps.subject.broken import count

# A real crowd does not stay in a hostile order for long. After this, each runs as soon as it can.
HOSTILE_SECONDS = 0.5
_SHOWN_WHOLE = 6  # the timeline sums up a larger crowd
# The steps that commit, or take a lock.
_MAY_CONFLICT = {"MULTI", "SET", "SETNX", "HSETNX", *SCRIPT_CALLS}
# Also the plain commands with which a limiter counts a request.
_WRITES = _MAY_CONFLICT | {
    *("INCR", "INCRBY", "INCRBYFLOAT", "DECR", "DECRBY", "HINCRBY", "HINCRBYFLOAT", "BITFIELD"),
    *("HSET", "SADD", "ZADD", "ZINCRBY", "LPUSH", "RPUSH", "LPOP", "RPOP", "XADD", "APPEND"),
}

Order = Literal["in lockstep", "one loses every conflict", "shuffled"]


@dataclass(frozen=True)
class Concurrent(Event):
    requests: Sequence[Request]

    @property
    def request_count(self) -> int:
        return len(self.requests)

    def as_plain_traffic(self) -> Sequence[Event]:
        """No more time passes than in the crowd itself."""
        return [Send(request.on(0), gap=0) for request in self.requests]


@dataclass(frozen=True)
class InEveryOrder(Concurrent):
    """The scenario runs once for each order of the requests' steps, up to so many pre-emptions.
    The first request may have a head start of `lead` steps, and then of `apart` seconds. With
    EVERY_STEP, each length of that head start is tried."""

    preemptions: int = 2
    lead: int | None = 0
    apart: float = 0

    def run(self, runner: Runner) -> None:
        runner.prepare(*self.requests)
        early = self.requests[: 1 if self.lead != 0 or self.apart else 0]
        started = _start_at_once(runner, early) if early else []
        for first in started:
            runner.advance(first, self.lead)
            runner.lab.wait(self.apart)
        started += _start_at_once(runner, self.requests[len(early) :])
        prefix = runner.choose(Prefix(preemptions=0, turns=(), seen=()))
        schedule = Schedule(runner.lab.servers, prefix, runner.skip_impossible)
        try:
            schedule.run()
        finally:  # a replay string names the whole order, and not only its planned start
            runner.choices[-1] = Prefix.parse(str(schedule))
        runner.offer(*(o for o in schedule.alternatives if o.preemptions <= self.preemptions))
        runner.record_crowd(started)


@dataclass(frozen=True)
class Crowd(Concurrent):
    """Requests that all arrive in the same microsecond. With `turns_each`, the order ends after so
    many turns for each request. The requests then finish one after another."""

    order: Order = "in lockstep"
    turns_each: int | None = None

    def run(self, runner: Runner) -> None:
        runner.prepare(*self.requests)
        lab = runner.lab
        where = count(len({request.server for request in self.requests}), "server")
        lab.trace.note(f"{len(self.requests)} requests arrive at the same time, on {where}")
        with lab.trace.folded(len(self.requests) > _SHOWN_WHOLE):
            started = _start_at_once(runner, self.requests)
            until = lab.now + HOSTILE_SECONDS
            turns = self.turns_each * len(started) if self.turns_each else None
            for call in islice(ORDERS[self.order](lab, [one.call for one in started]), turns):
                call.advance()
                if lab.now > until:
                    break
            _finish_all(lab)
        answers = [o.admitted for o in runner.record_crowd(started) if o.request.decides]
        if len(self.requests) > _SHOWN_WHOLE:
            summary = f"{sum(answers)} of these {len(answers)} are admitted"
            lab.trace.sum_up(None, summary, is_total=True)

    def simpler(self) -> Iterator[Event]:
        size = len(self.requests)
        for fewer in dict.fromkeys([2, size // 2, size * 3 // 4, size - 1]):
            if 1 < fewer < size:
                yield replace(self, requests=self.requests[:fewer])


@dataclass(frozen=True)
class SustainedOverlap(Concurrent):
    """The requests start `gap` seconds apart, and each stops after its first write. The oldest goes
    on only when `depth` are under way. So the key is never free of unfinished requests."""

    gap: float
    depth: int

    def run(self, runner: Runner) -> None:
        runner.prepare(*self.requests)
        lab = runner.lab
        started: list[Started] = []
        running: deque[Call] = deque()  # the oldest first
        apart = f"{len(self.requests)} requests start {duration(self.gap)} apart"
        lab.trace.note(f"{apart}, and {self.depth} are always running")
        with lab.trace.folded():
            for request in self.requests:
                lab.wait(self.gap)
                if len(running) == self.depth:
                    oldest = running.popleft()
                    while oldest.busy:
                        (oldest if oldest.awake else soonest(_busy(lab))).advance()
                started += _start_at_once(runner, [request])
                _run_through(started[-1].call, _WRITES)
                running.append(started[-1].call)
            _finish_all(lab)
        runner.record_crowd(started)


@dataclass(frozen=True)
class LosesConflicts(Event):
    """One request. Each time it is about to commit or to take a lock, a rival on another server
    does so first. That goes on for so many rivals or seconds, whichever ends first."""

    request: Request
    rivals: int
    seconds: float
    gap: float = 0.0028  # seconds from one rival to the next. About 1,050 fit into 3 s

    def run(self, runner: Runner) -> None:
        lab = runner.lab
        other = self.request.on(self.request.server + 1)
        runner.prepare(self.request, other)
        [first] = _start_at_once(runner, [self.request])
        call = first.call
        until = lab.now + self.seconds
        rivals = 0
        while call.busy and rivals < self.rivals and lab.now < until:
            # The lab causes these retries. So it must not stop the call as an endless loop, nor
            # put it to sleep as one that polls.
            call.turns = call.parked_until = 0
            if not _is_next(call, _MAY_CONFLICT):
                call.advance()
                continue
            lab.wait(self.gap)
            # This clock stands still while a step is held, but a deadline for retries must run.
            first.driver.server.monotonic += round(self.gap * SECOND)
            with lab.trace.folded():
                [rival] = _start_at_once(runner, [other])
                _run_through(rival.call, _MAY_CONFLICT)
            rival.driver.sum_up(f"another of {other.who}'s requests writes first")
            call.advance()
            with lab.trace.folded():
                while rival.call.awake:
                    rival.call.advance()
            if rival.call.busy:  # it waits for a lock that the first request holds
                _finish_all(lab)
            runner.record(rival, in_crowd=True)
            rivals += 1
        runner.record(first, in_crowd=True)
        if rivals > 2 and not runner.done:  # it had to try again, so see that it was counted
            Send(self.request, 2 * self.request.rate.limit, until_refused=True).run(runner)


def _start_at_once(runner: Runner, requests: Sequence[Request]) -> list[Started]:
    with runner.lab.at_once():
        return [started for request in requests if (started := runner.start(request))]


def _busy(lab: Lab) -> list[Call]:
    return [call for server in lab.servers for call in server.calls]


def _finish_all(lab: Lab) -> None:
    while calls := _busy(lab):
        soonest(calls).advance()


def _is_next(call: Call, commands: set[str]) -> bool:
    return bool(call.next_step) and name_of(call.next_step[0]) in commands


def _run_through(call: Call, commands: set[str]) -> None:
    """Let the call run until it has sent one of these commands, or has to wait. It may still sleep
    before its first step."""
    while call.awake or (call.busy and call.ready_at and not call.steps):
        is_last = _is_next(call, commands)
        call.advance()
        if is_last:
            return


# Each order of a crowd gives the call that takes the next turn.


def _in_lockstep(lab: Lab, _: list[Call]) -> Iterator[Call]:
    """Each takes one step in a round, so all read before any writes. When all are asleep, those
    that are due within a millisecond wake together."""
    while calls := _busy(lab):
        if any(call.awake for call in calls):
            yield from (call for call in calls if call.awake)
            continue
        first = soonest(calls)
        until = (first.ready_at or 0) + 1000
        yield first
        for call in calls:
            if call.busy and not call.awake and (call.ready_at or until) < until:
                yield call


def _one_loses(_: Lab, calls: list[Call]) -> Iterator[Call]:
    """Whenever the first request is about to commit, another one runs ahead of it."""
    loser, *rivals = calls
    while rivals and loser.busy and loser.ready_at is not None:
        if _is_next(loser, _MAY_CONFLICT):
            rival = rivals.pop(0)
            while rival.awake:
                yield rival
        if loser.busy and loser.ready_at is not None:
            yield loser


def _shuffled(lab: Lab, calls: list[Call]) -> Iterator[Call]:
    choose = random.Random(len(calls)).choice
    while calls := _busy(lab):
        yield choose([call for call in calls if call.awake] or [soonest(calls)])


ORDERS: dict[Order, Callable[[Lab, list[Call]], Iterator[Call]]] = {
    "in lockstep": _in_lockstep,
    "one loses every conflict": _one_loses,
    "shuffled": _shuffled,
}
