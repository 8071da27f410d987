"""Many requests at once. Trying every order is out of reach, so a crowd gets one hostile order."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ratetraps.lab import Call, Lab
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.servers.server import soonest
from ratetraps.promises.broken import count
from ratetraps.promises.search.events import Requests
from ratetraps.promises.search.runner import Runner
from ratetraps.promises.search.scenario import Ask, Event

# A real crowd does not stay in a hostile order for long. After this, each runs as soon as it can.
HOSTILE_SECONDS = 0.5
_SHOWN_WHOLE = 4
MAY_CONFLICT = {"MULTI", "SET", "SETNX", "HSETNX", *SCRIPT_CALLS}

Order = Literal["in lockstep", "one loses every conflict", "shuffled"]


@dataclass(frozen=True)
class Crowd(Event):
    """Requests that all arrive in the same microsecond."""

    asks: Sequence[Ask]
    order: Order = "in lockstep"

    @property
    def cost(self) -> int:
        return len(self.asks)

    def run(self, runner: Runner) -> None:
        lab, servers = runner.lab, {runner.server(ask.server).server for ask in self.asks}
        for ask in self.asks:
            runner.note_settings(ask)
        where = count(len(servers), "server")
        lab.trace.note(f"{len(self.asks)} requests in one microsecond, on {where}: {self.order}")
        with lab.trace.folded(len(self.asks) > _SHOWN_WHOLE):
            with lab.at_once():
                started = [pair for ask in self.asks if (pair := runner.start(ask))]
            until = lab.now + HOSTILE_SECONDS
            for call in _ORDERS[self.order](lab, [request.call for _, request in started]):
                call.advance()
                if lab.now > until:
                    break
            while calls := _busy(lab):
                soonest(calls).advance()
        started.sort(key=lambda pair: pair[1].call.ended or 0)
        outcomes = [runner.record(*pair) for pair in started]
        answers = [outcome.admitted for outcome in outcomes if outcome.ask.decides]
        if len(self.asks) > _SHOWN_WHOLE:
            lab.trace.add(None, "summary", f"{sum(answers)} of {len(answers)} admitted in all")

    def simpler(self) -> Iterator[Event]:
        size = len(self.asks)
        for fewer in dict.fromkeys([2, size // 2, size * 3 // 4, size - 1]):
            if 1 < fewer < size:
                yield replace(self, asks=self.asks[:fewer])

    def control(self) -> Sequence[Event]:
        return [Requests(ask.control()) for ask in self.asks]


# Each order gives the call that takes the next turn.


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
    loser, rivals = calls[0], calls[1:]
    while rivals and loser.busy and loser.ready_at is not None:
        if loser.next_step and name_of(loser.next_step[0]) in MAY_CONFLICT:
            rival = rivals.pop(0)
            while rival.awake:
                yield rival
        if loser.busy and loser.ready_at is not None:
            yield loser


def _shuffled(lab: Lab, calls: list[Call]) -> Iterator[Call]:
    choose = random.Random(len(calls)).choice
    while calls := _busy(lab):
        yield choose([call for call in calls if call.awake] or [soonest(calls)])


def _busy(lab: Lab) -> list[Call]:
    return [call for server in lab.servers for call in server.calls]


_ORDERS: dict[Order, Callable[[Lab, list[Call]], Iterator[Call]]] = {
    "in lockstep": _in_lockstep,
    "one loses every conflict": _one_loses,
    "shuffled": _shuffled,
}
