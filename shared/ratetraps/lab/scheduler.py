"""Tries the orders in which servers can take their steps.

An order is a string of server names, one for each turn: ABBA. To take the turn from a server that
could go on is a *pre-emption*, and so is waking a sleeper out of turn. (If sleepers woke only when
nobody else could run, a `sleep` would pass as the fix for a race.) Most races need one or two
pre-emptions, while the number of all orders explodes. So orders are tried with the fewest
pre-emptions first, up to a bound.

Nothing is saved and restored. Each order is a fresh scene that repeats a known beginning, turns
off it once, and then avoids pre-emptions. The turnings that it passes become later orders.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.servers.server import Server
from ratetraps.lab.trace import words

MOST_TURNS = 50_000  # in all the orders of one search


class Turning(NamedTuple):
    """A beginning that no order has tried yet."""

    preemptions: int
    turns: str
    seen: tuple[str, ...]  # what was waiting before each turn


class Order:
    def __init__(self, servers: Sequence[Server], beginning: Turning) -> None:
        self._servers, self._beginning = servers, beginning
        self.turns = ""
        self.turnings: list[Turning] = []

    def run(self) -> None:
        """Run the requests that have been started, one turn at a time, to their ends."""
        preemptions, planned, expected = self._beginning
        seen: list[str] = []
        while busy := {server.name: server for server in self._servers if server.busy}:
            turn, costs = len(self.turns), _costs(list(busy.values()), self.turns[-1:])
            seen.append(", ".join(map(_waiting, busy.values())))
            if turn < len(expected) and seen[turn] != expected[turn]:
                raise CannotJudge(
                    f"the same scene went differently the second time ({expected[turn]}, then "
                    f"{seen[turn]}): the file has state or randomness that the lab cannot reset"
                )
            if turn < len(planned):
                name = planned[turn]
                if name not in busy:
                    raise CannotJudge(f"the order {planned} does not fit this file")
            else:
                name = min(costs, key=costs.__getitem__)
                self.turnings += [
                    Turning(preemptions + cost, self.turns + other, tuple(seen))
                    for other, cost in costs.items()
                    if other != name
                ]
            self.turns += name
            busy[name].advance()


def orders(servers: Sequence[Server], preemptions: int) -> Iterator[Order]:
    """Every order within the bound. The caller sets the scene and runs each before the next."""
    untried, turns = [Turning(0, "", ())], 0
    while untried:
        if turns > MOST_TURNS:
            raise CannotJudge(f"nothing broke in {turns:,} steps, but there are more orders to try")
        order = Order(servers, heapq.heappop(untried))
        yield order
        for turning in order.turnings:
            if turning.preemptions <= preemptions:
                heapq.heappush(untried, turning)
        turns += len(order.turns)


def _costs(busy: list[Server], last: str) -> dict[str, int]:
    """The pre-emptions, 0 or 1, that it takes to give each server the next turn."""
    able = [server for server in busy if server.ready_at is not None] or busy
    awake = [server.name for server in able if server.awake]
    first_to_wake = min(able, key=lambda server: server.ready_at or 0).name
    free = [last] if last in awake else awake or [first_to_wake]
    return {server.name: int(server.name not in free) for server in able}


def _waiting(server: Server) -> str:
    return f"{server.name}: {words((server.wire.next_command or [b'asleep'])[:2])[:60]}"
