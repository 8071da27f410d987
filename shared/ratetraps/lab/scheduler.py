"""Tries the orders in which calls can take their steps.

A schedule is a string of the calls' names, one for each turn: ABBA for two servers, or AA2A2A for
two calls in one. To take the turn from a call that could go on is a *pre-emption*, and so is waking
a sleeper out of turn. (If sleepers woke only when nobody else could run, a `sleep` would pass as
the fix for a race.) Most races need one or two pre-emptions, while the number of all schedules
explodes. So schedules are tried with the fewest pre-emptions first, up to a bound.

Nothing is saved and restored. Each schedule has a fresh run. It follows a given prefix, and
after that it avoids pre-emptions. Each choice that it does not take becomes a later prefix.
"""

import heapq
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.servers.call import Call
from ratetraps.lab.servers.server import Server, soonest
from ratetraps.lab.trace import words

MAX_TURNS = 50_000  # in all the schedules of one set of calls


class Prefix(NamedTuple):
    """The first turns of a schedule that has not been tried yet."""

    preemptions: int
    turns: tuple[str, ...]
    seen: tuple[str, ...]  # what was waiting before each turn, to check that the run repeats

    @classmethod
    def parse(cls, text: str) -> "Prefix":
        if not re.fullmatch(r"([A-Z]\d*)*", text):
            raise CannotJudge(f"the replay string has {text!r} in place of an order, such as ABBA")
        return cls(0, tuple(re.findall(r"[A-Z]\d*", text)), ())


class Schedule:
    """A prefix may come from a run that went differently, such as that of another file. With
    `skip_impossible`, each of its turns is left out if that call cannot take a turn."""

    def __init__(
        self, servers: Sequence[Server], prefix: Prefix, skip_impossible: bool = False
    ) -> None:
        self._servers, self._prefix, self._skip_impossible = servers, prefix, skip_impossible
        self.turns: list[str] = []
        self.alternatives: list[Prefix] = []

    def __str__(self) -> str:
        return "".join(self.turns)

    def run(self) -> None:
        """Run the calls that have been started, one turn at a time, to their ends."""
        preemptions, planned, expected = self._prefix
        seen: list[str] = []
        while busy := {call.name: call for server in self._servers for call in server.calls}:
            turn, costs = len(self.turns), _costs(list(busy.values()), self.turns[-1:])
            seen.append(", ".join(map(_waiting, busy.values())))
            if turn < len(expected) and seen[turn] != expected[turn]:
                raise CannotJudge(
                    f"the same test went differently the second time ({expected[turn]}, then "
                    f"{seen[turn]}): the file has state or randomness that the lab cannot reset"
                )
            while self._skip_impossible and turn < len(planned) and planned[turn] not in costs:
                planned = planned[:turn] + planned[turn + 1 :]
            if turn < len(planned):
                name = planned[turn]
                if name not in costs:
                    raise CannotJudge(f"the order {''.join(planned)} does not fit this file")
            else:
                name = min(costs, key=costs.__getitem__)
                self.alternatives += [
                    Prefix(preemptions + cost, (*self.turns, other), tuple(seen))
                    for other, cost in costs.items()
                    if other != name
                ]
            self.turns.append(name)
            busy[name].advance()


def schedules(servers: Sequence[Server], preemptions: int) -> Iterator[Schedule]:
    """Every schedule within the bound. The caller runs each before it takes the next."""
    untried, turns = [Prefix(0, (), ())], 0
    while untried:
        if turns > MAX_TURNS:
            raise CannotJudge(f"nothing broke in {turns:,} steps, but there are more orders to try")
        schedule = Schedule(servers, heapq.heappop(untried))
        yield schedule
        for prefix in schedule.alternatives:
            if prefix.preemptions <= preemptions:
                heapq.heappush(untried, prefix)
        turns += len(schedule.turns)


def _costs(busy: list[Call], last: list[str]) -> dict[str, int]:
    """The pre-emptions, 0 or 1, that it takes to give each call the next turn."""
    # If none can go on, the first is given a turn all the same, and reports why it cannot.
    able = [call for call in busy if call.ready_at is not None] or busy[:1]
    awake = [call.name for call in able if call.awake]
    free = [name for name in last if name in awake] or awake or [soonest(able).name]
    return {call.name: int(call.name not in free) for call in able}


def _waiting(call: Call) -> str:
    [command, *_] = call.next_step or [[b"asleep"]]
    return f"{call.name}: {words(command[:2])}"
