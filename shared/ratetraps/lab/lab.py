"""The lab: it owns the order, the time and the faults of each run."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from string import ascii_uppercase
from typing import Self, TypeVar

from ratetraps.lab.clock import START, Clock
from ratetraps.lab.core import Core
from ratetraps.lab.details import DetailedTrace
from ratetraps.lab.redis import unsupported
from ratetraps.lab.redis.backends import Backend
from ratetraps.lab.redis.faults import FAILOVER, Fault
from ratetraps.lab.redis.proxy import RedisProxy
from ratetraps.lab.redis.resp import Command, Reply, name_of
from ratetraps.lab.redis.store import Key, Store
from ratetraps.lab.redis.upstream import HANDSHAKES, Upstream
from ratetraps.lab.scheduler import Schedule, schedules
from ratetraps.lab.servers.followed import FollowedServer
from ratetraps.lab.servers.processes import ProcessPool, Program
from ratetraps.lab.servers.server import Server
from ratetraps.lab.servers.settings import LoadedSettings
from ratetraps.lab.timers import BackgroundTimers
from ratetraps.lab.trace import Row, Trace, describe, duration, words
from ratetraps.protocol import ADDRESS, SECOND

T = TypeVar("T")


class Lab:
    """A *run* starts at 0:00 with an empty Redis and no servers. `each` and `every_order` start
    one for each pass of their loop."""

    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.servers: list[Server] = []
        self.settings = LoadedSettings()
        self.core = Core()
        self._processes = ProcessPool()
        self.store = Store(backend)
        self._clock = Clock(self.store)
        self.timers = BackgroundTimers(self.servers, self._clock)
        self._fault: tuple[Fault | None, int] = None, 1
        self._store_is_used, self._recording, self._same_uptime = True, True, False
        self._seed = ""
        self._in_detail = False
        self._detailed_rows: Sequence[Row] | None = None

    def __enter__(self) -> Self:
        try:
            self.core.claim()
            self.reset()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._remove_servers()
        self._processes.stop()
        self.store.stop()
        self.core.release()

    # Runs

    def begin(self, *, recording: bool = True, same_uptime: bool = False) -> None:
        """Start a fresh run, and choose the settings of it and of later runs.

        Runs are faster without `recording` a trace. With `same_uptime`, the servers' monotonic
        clocks agree, which shows whether a failure depends on their differing.
        """
        self._recording, self._same_uptime = recording, same_uptime
        self.reset()

    def reset(self, seed: str = "") -> None:
        """Start a fresh run. The seed decides which random numbers its servers and scripts get."""
        self._remove_servers()
        self._seed = seed
        if self._store_is_used:
            with self.core.pinned():
                self.store.reset()
        self._clock, self._fault, self._store_is_used = Clock(self.store), (None, 1), False
        self.timers = BackgroundTimers(self.servers, self._clock)
        self.trace.recording = self._recording
        if self._recording and self._in_detail:
            self._clock.trace = DetailedTrace(lambda: self.now, self.store, self._detailed_rows)

    @contextmanager
    def in_detail(self, rows: Sequence[Row] | None = None) -> Iterator[None]:
        """Runs that are recorded in this block also keep the source line and the keys, at these
        rows from an earlier run or, by default, at all that are not folded."""
        self._in_detail, self._detailed_rows = True, rows
        try:
            yield
        finally:
            self._in_detail = False

    def each(self, cases: Iterable[T]) -> Iterator[T]:
        """A fresh run for each case."""
        for case in cases:
            self.reset()
            yield case

    def every_order(self, preemptions: int = 2) -> Iterator[Schedule]:
        """A fresh run for each schedule: start some requests in it, then call its `run()`."""
        return self.each(schedules(self.servers, preemptions))

    @property
    def trace(self) -> Trace:
        return self._clock.trace

    # Servers

    def server(
        self, program: Program, skew: float = 0, *, forked: bool = False, password: str = ""
    ) -> Server:
        """Start one more server on `program`, with its wall clock `skew` seconds ahead.

        All `forked` servers are workers of one parent, which imported the file before it forked.
        """
        self._store_is_used = True
        name, parent = ascii_uppercase[len(self.servers)], "Parent" if forked else None
        proxy = RedisProxy(self._seed + name, self.store, self._clock)
        proxy.set_fault(*self._fault)
        kind = FollowedServer if isinstance(self.trace, DetailedTrace) else Server
        with self.core.pinned():
            process = self._processes.take(program)
        server = kind(name, program, process, proxy, self._clock, self.settings)
        self.servers.append(server)

        # A monotonic clock counts from the machine's start, so it means nothing on another one.
        machine = "A" if self._same_uptime else parent or name
        server.monotonic = ord(machine[0]) * 100_003 * SECOND + self._clock.now - START
        server.skew = skew
        if skew:
            self.trace.accident(f"{name}'s clock is {offset_words(skew)}")
        if forked:
            self.trace.note(f"{name} is forked from a parent that has imported the file")
        credentials = f":{password}@" if password else ""
        server.load("redis://{}{}:{}".format(credentials, *ADDRESS), parent, self._seed)
        return server

    def inspect(self, program: Program) -> dict[str, int]:
        """Check that `program` loads. Gives its functions, with how many arguments each takes."""
        self.begin()
        server = self.server(program)
        if server.imports and not server.reusable:
            self.preload(server.imports)
        self.reset()
        return server.functions

    def preload(self, modules: list[str]) -> None:
        """Import installed modules once, for all later servers of the program that ran last."""
        self._processes.fork_server.preload(modules)

    def has_preloaded(self, program: Program) -> bool:
        return self._processes.has_preloaded(program)

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """The calls that are started in this block all arrive in the same microsecond."""
        for server in self.servers:
            server.deferring = True
        yield
        self._clock.tick()
        for server in self.servers:
            server.deferring = False
            server.flush()

    def step_clock(self, server: Server, seconds: float) -> None:
        server.skew += seconds
        self.trace.accident(f"{server.name}'s clock jumps, and is now {offset_words(server.skew)}")

    def _remove_servers(self) -> None:
        while self.servers:
            server = self.servers.pop()
            if server.reusable and (server.program.is_node or not server.busy):
                server.proxy.disconnect()
                self._processes.give_back(server.program, server.process)
            elif server.process.running:
                server.stop()

    # Time, in seconds since the run began

    @property
    def now(self) -> float:
        return self._clock.elapsed

    def wait(self, seconds: float) -> None:
        self.wait_until(self.now + seconds)

    def wait_until(self, time: float) -> None:
        if (moment := START + round(time * SECOND)) > self._clock.now:
            self.timers.wait_until(moment)

    # Redis

    def run_command(self, upstream: Upstream, command: Command) -> Reply:
        """For a test's own client. It runs at once, on the lab's clock, and meets no fault."""
        self._store_is_used, name = True, name_of(command)
        unsupported.check_command(command)
        reply = upstream.run(name, command, self._clock.now, seed=0, log=False)
        if name not in HANDSHAKES:
            self.trace.note(f"the test: {describe(command, reply.value)}")
        return reply

    def stored(self) -> list[Key]:
        return self.store.keys()

    def expiry(self, key: Key) -> float:
        """The time at which `key` will be gone."""
        return float("inf") if key.deadline is None else (key.deadline + 1) / 1000 - START / SECOND

    def expire(self, key: Key) -> None:
        self.store.delete(key.name)
        self.trace.accident(f"{words([key.name])} expires, just before the next command")

    def add_unrelated_keys(self) -> None:
        self._store_is_used = True
        self.store.add_unrelated_keys()
        self.trace.note("Redis also holds many keys of other applications")

    def forget_scripts(self) -> None:
        self.trace.accident("Redis restarts: it keeps its data and forgets its scripts")
        self.store.forget_scripts()

    def break_redis(self, fault: Fault, every: int = 1) -> None:
        """If the fault is an error reply, only one step in `every` gets it."""
        self.trace.accident(
            f"Redis {fault.value}" + (f" for 1 of {every} steps" if every > 1 else "")
        )
        self._set_fault(fault, every)

    def fail_over(self) -> None:
        """The address now leads to a new primary, which has all the data."""
        self.trace.accident(FAILOVER)
        for server in self.servers:
            server.proxy.fail_over()

    def restore_redis(self) -> None:
        self.trace.accident("Redis is back")
        self._set_fault(None, 1)

    def _set_fault(self, fault: Fault | None, every: int) -> None:
        self._fault = fault, every
        for server in self.servers:
            server.set_fault(fault, every)


def offset_words(seconds: float) -> str:
    return (
        f"{duration(abs(seconds))} {'ahead' if seconds > 0 else 'behind'}" if seconds else "right"
    )
