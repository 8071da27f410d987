"""The lab: sets scenes, and owns the order, the time and the faults in them."""

from collections.abc import Iterable, Iterator
from string import ascii_uppercase
from typing import Self, TypeVar

from ratetraps.lab.clock import SECOND, START, Clock
from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.redis.backends import Backend
from ratetraps.lab.redis.proxy import Fault, Wire
from ratetraps.lab.redis.store import Key, Store
from ratetraps.lab.scheduler import Order, Turning, orders
from ratetraps.lab.servers.processes import Processes, Program
from ratetraps.lab.servers.server import Server
from ratetraps.lab.trace import Trace, words

T = TypeVar("T")
_MOST_TIMERS = 100  # background timers that fire in one wait; the rest fire late


class Lab:
    """A *scene* starts at 0:00 with an empty Redis and no servers. `each` and `every_order` start
    one for each pass of their loop, and where those loops stand is the string that replays it."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.orders_tried = 0
        self._processes = Processes()
        self._store = Store(backend)
        self._clock = Clock(self._store)
        self._servers: list[Server] = []
        self._fault: Fault | None = None
        self._used = True
        self._loops: list[int | Order] = []
        self._replay: list[str] = []

    def __enter__(self) -> Self:
        try:
            self.reset()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._dismiss_servers()
        self._processes.stop()
        self._store.stop()

    # Scenes

    def begin(self, replay: str = "") -> None:
        """Start a run of scenes. With a replay string, its loops make only that one pass."""
        self._loops, self._replay = [], replay.split(".") if replay else []
        self.orders_tried = 0
        self.reset()

    def reset(self) -> None:
        self._dismiss_servers()
        if self._used:
            self._store.reset()
        self._clock, self._fault, self._used = Clock(self._store), None, False

    def each(self, cases: Iterable[T]) -> Iterator[T]:
        """A fresh scene for each case. These loops may nest, but not follow one another."""
        depth, numbered = len(self._loops), list(enumerate(cases))
        if wanted := self._replay[depth : depth + 1]:
            numbered = [(index, case) for index, case in numbered if str(index) == wanted[0]]
            if not numbered:
                raise CannotJudge("the replay string does not fit this file")
        for index, case in numbered:
            self._loops[depth:] = [index]
            self.reset()
            yield case
        del self._loops[depth:]

    def every_order(self, preemptions: int = 2) -> Iterator[Order]:
        """A fresh scene for each order: start some requests in it, then call `order.run()`."""
        depth = len(self._loops)
        wanted = self._replay[depth : depth + 1]
        replayed = [Order(self._servers, Turning(0, turns, ())) for turns in wanted]
        for order in replayed or orders(self._servers, preemptions):
            self._loops[depth:] = [order]
            self.orders_tried += 1
            self.reset()
            yield order
        del self._loops[depth:]

    @property
    def replay(self) -> str:
        """Where the loops stand, such as 0.2.ABBA."""
        parts = (loop.turns if isinstance(loop, Order) else str(loop) for loop in self._loops)
        return ".".join(parts).rstrip(".")

    @property
    def trace(self) -> Trace:
        return self._clock.trace

    # Servers

    def server(self, program: Program, skew: float = 0) -> Server:
        """Start one more server on `program`. Its wall clock is `skew` seconds ahead."""
        self._used = True
        name = ascii_uppercase[len(self._servers)]
        wire = Wire(name, self._store, self._clock, self._fault)
        server = Server(name, program, self._processes.take(program), wire, self._clock, skew)
        self._servers.append(server)
        server.load()
        return server

    def inspect(self, program: Program) -> dict[str, int]:
        """Check that `program` loads. Gives its functions, with how many arguments each takes."""
        self.reset()
        server = self.server(program)
        if server.imports and not server.reusable:
            self._processes.preload(server.imports)
        self.reset()
        return server.functions

    def _dismiss_servers(self) -> None:
        while self._servers:
            server = self._servers.pop()
            if server.reusable and not server.busy:
                server.wire.hang_up()
                self._processes.give_back(server.program, server.process)
            elif server.alive:
                server.stop()

    # Time, in seconds since the scene began

    @property
    def now(self) -> float:
        return self._clock.elapsed

    def wait(self, seconds: float) -> None:
        self.wait_until(self.now + seconds)

    def wait_until(self, time: float) -> None:
        moment = START + round(time * SECOND)
        for _ in range(_MOST_TIMERS):
            timers = {s: s.ready_at for s in self._servers if not s.busy and s.ready_at}
            server = min(timers, key=timers.__getitem__, default=None)
            if server is None or timers[server] > moment:
                break
            server.advance()
            server.finish()
        self._clock.move_to(moment)

    # Redis

    def stored(self) -> list[Key]:
        return self._store.keys()

    def expiry(self, key: Key) -> float:
        """The time at which `key` will be gone."""
        return float("inf") if key.deadline is None else (key.deadline + 1) / 1000 - START / SECOND

    def expire(self, key: Key) -> None:
        self.trace.note(f"the next step is late, and {words([key.name])} expires first")
        self._store.delete(key.name)

    def forget_scripts(self) -> None:
        self.trace.note("Redis restarts: it keeps its data and forgets its scripts")
        self._store.forget_scripts()

    def break_redis(self, fault: Fault) -> None:
        self.trace.note(f"Redis {fault.value}")
        self._set_fault(fault)

    def mend_redis(self) -> None:
        self.trace.note("Redis is back")
        self._set_fault(None)

    def _set_fault(self, fault: Fault | None) -> None:
        self._fault = fault
        for server in self._servers:
            server.wire.fault = fault
            if fault in (None, Fault.GONE):
                server.hang_up(only_silent=fault is None)
            server.wire.flow()
