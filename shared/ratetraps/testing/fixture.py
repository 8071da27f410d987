"""What a test can do with the fixture `redis_lab`."""

from collections.abc import Callable, Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import TypeVar

from ratetraps.lab import Fault, Lab, Program
from ratetraps.lab.scheduler import Prefix, Schedule, schedules
from ratetraps.lab.trace import Row
from ratetraps.testing.calls import Call, Server
from ratetraps.testing.client import client_of

MAX_SERVERS = 26  # they are named A to Z


class Order:
    """One order of the commands of all the calls that have been started."""

    def __init__(self, schedule: Schedule) -> None:
        self._schedule, self.has_run = schedule, False

    def __str__(self) -> str:
        return str(self._schedule)

    def run(self) -> None:
        """Let them run to their ends, one command at a time."""
        if self.has_run:
            raise RuntimeError("call order.run() only once in each pass of the loop")
        self.has_run = True
        self._schedule.run()


class Step:
    """One point in a call: before its first command, between two, or after its last."""

    def __init__(self, number: int) -> None:
        self.number, self.has_run, self.is_last = number, False, False

    def __str__(self) -> str:
        return str(self.number)

    def run(self, call: Call) -> None:
        """Let the call run up to this point."""
        if self.has_run:
            raise RuntimeError("call step.run() only once in each pass of the loop")
        for _ in range(self.number):
            if call.inner.busy:
                call.inner.advance()
        self.has_run, self.is_last = True, not call.inner.busy


Case = TypeVar("Case", Order, Step)


class RedisLab:
    """`folder` is the test's. `replay` names one pass of one loop, as in 1.ABBA."""

    def __init__(self, lab: Lab, folder: Path, replay: str = "") -> None:
        self.redis = client_of(lab)
        self._lab, self._folder, self._wanted = lab, folder, replay.partition(".")[::2]
        self._calls: list[Call] = []
        self._loops = 0  # that the test has begun
        self._case: Order | Step | None = None  # of the pass that is under way
        lab.begin()

    def __repr__(self) -> str:
        return "redis_lab"

    # Loops. Each pass starts at 0:00, with an empty Redis and no servers.

    def every_order(self, interruptions: int = 2) -> Iterator[Order]:
        """The orders in which a call is interrupted at most so many times, the simplest first."""

        def orders(only: str | None) -> Iterable[Order]:
            servers = self._lab.servers
            if only is not None:
                return [Order(Schedule(servers, Prefix.parse(only)))]
            return map(Order, schedules(servers, interruptions))

        return self._loop(orders)

    def every_step(self) -> Iterator[Step]:
        def steps(only: str | None) -> Iterator[Step]:
            for number in count() if only is None else [int(only)]:
                yield (step := Step(number))
                if step.is_last:
                    return

        return self._loop(steps)

    def _loop(self, cases: Callable[[str | None], Iterable[Case]]) -> Iterator[Case]:
        __tracebackhide__ = True
        if self._case:
            raise RuntimeError("loops of redis_lab cannot be nested, and cannot be left early")
        if not self._loops and (self.rows or self._lab.servers):
            raise RuntimeError(
                "each pass starts with an empty Redis, so set things up inside the loop"
            )
        self._loops += 1
        for case in cases(self._wanted[1] if self._wanted[0] == str(self._loops) else None):
            self.raise_unread_error()
            self._lab.reset()
            self._calls.clear()
            self._case = case
            yield case
            self.raise_unread_error()
            if not case.has_run:
                raise RuntimeError(
                    f"call {type(case).__name__.lower()}.run() in each pass of the loop"
                )
        self._case = None

    # Servers

    def server(self, file: str | Path, *, skew: float = 0) -> Server:
        """`file` is beside the test, or else in the current folder. The server's clock is `skew`
        seconds ahead."""
        __tracebackhide__ = True
        if len(self._lab.servers) >= MAX_SERVERS:
            raise ValueError(f"a test can have at most {MAX_SERVERS} servers")
        path = self._folder / file if (self._folder / file).exists() else Path(file).absolute()
        return Server(self._lab, self._lab.server(Program.read(path), skew), self._calls)

    def servers(self, file: str | Path, number: int) -> list[Server]:
        return [self.server(file) for _ in range(number)]

    # Time and faults

    @property
    def now(self) -> float:
        """Seconds since 0:00."""
        return self._lab.now

    def wait(self, seconds: float) -> None:
        """Move the clock of Redis and of all servers. It takes no real time."""
        self._lab.wait(seconds)

    def break_redis(self, fault: Fault = Fault.GONE) -> None:
        self._lab.break_redis(fault)

    def restore_redis(self) -> None:
        self._lab.restore_redis()

    def fail_over(self) -> None:
        self._lab.fail_over()

    def forget_scripts(self) -> None:
        self._lab.forget_scripts()

    # For the plugin

    @property
    def rows(self) -> list[Row]:
        return self._lab.trace.rows

    @property
    def replay(self) -> str:
        """The pass that is under way, if any."""
        return f"{self._loops}.{self._case}" if self._case else ""

    def raise_unread_error(self) -> None:
        """An exception must fail the test, even if the test never looks at that call's result."""
        __tracebackhide__ = True
        for call in self._calls:
            if call.has_raised and not call.was_read and call.error:
                raise call.error
