"""One API server: a process that runs the learner's file, and its wire to Redis.

A server is always stopped at one of three points: idle, waiting for its next step to be released,
or asleep until a timer. Only `start` and `advance` let it run, and only as far as the next one.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from ratetraps.lab.clock import SECOND, START, Clock
from ratetraps.lab.errors import CannotJudge, Runaway, Unanswered
from ratetraps.lab.redis.proxy import Fault, Step, Wire
from ratetraps.lab.redis.resp import name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.servers.processes import Process, Program
from ratetraps.lab.trace import Trace

MOST_TURNS = 1000  # steps, handshakes and sleeps in one request


@dataclass
class Call:
    """One call of a function in the file. Times are seconds on the lab's clock."""

    started: float
    outcome: Callable[["Call"], str] | None  # words its result for the timeline
    ended: float | None = None
    value: Any = None  # the result, as far as JSON can carry it
    truth: bool = False  # bool(result)
    error: str | None = None
    steps: list[Step] = field(default_factory=list)
    polls: Counter[str] = field(default_factory=Counter)


class Server:
    def __init__(
        self, name: str, program: Program, process: Process, wire: Wire, clock: Clock, skew: float
    ) -> None:
        self.name, self.program, self.process, self.wire = name, program, process, wire
        self.trace: Trace = clock.trace
        self.functions: dict[str, int] = {}  # the file's, with how many arguments each takes
        self.imports: list[str] = []  # installed modules of its own that forks may share
        self.warnings: list[str] = []
        self.reusable = False
        self.alive = True
        self._clock, self._skew = clock, round(skew * SECOND)
        # Like uptime, a monotonic clock means nothing on another machine.
        self._monotonic_origin = START - ord(name[0]) * 100_003 * SECOND
        self._call = Call(0, None, ended=0)
        self._turns = 0
        self._stopped_at = clock.now
        self._timer: int | None = None
        self._parked_until = 0
        self._place = program.path.name

    def load(self) -> None:
        """Run the file, and its `connect`."""
        source = self.program.source.decode("latin-1")
        call = self._begin(None, load=[str(self.program.path), source, self.name])
        self.finish()
        if call.error:
            raise CannotJudge(call.error)
        self.warnings.clear()
        self.functions, self.imports = call.value

    def start(
        self, function: str, *args: Any, outcome: Callable[[Call], str] | None = None
    ) -> Call:
        """Call `function(redis, *args)`, and let it run up to its first step."""
        self.finish()
        self._clock.tick()
        return self._begin(outcome, call=[function, args])

    @property
    def busy(self) -> bool:
        """In a call, or with commands that a call sent and did not wait for."""
        return self.alive and (self._call.ended is None or self.wire.next_command is not None)

    @property
    def ready_at(self) -> int | None:
        """When it can go on; None if it waits for something that will never come."""
        due = self._stopped_at if self.wire.next_command else self._timer
        return None if due is None or not self.alive else max(due, self._parked_until)

    @property
    def awake(self) -> bool:
        return self.wire.next_command is not None and self._parked_until <= self._clock.now

    def advance(self, *, lose_reply: bool = False) -> None:
        """Take its next step or, if it has none, wake it. The clock moves as far as that needs."""
        with self._placing_errors():
            if (ready_at := self.ready_at) is None:
                raise Unanswered("the request waits for ever")
            if self.wire.next_command:
                self._clock.move_to(ready_at)
                self.wire.release(lose_reply=lose_reply)
                self._park_if_polling(self.wire.steps[-1:])
                # Time spent held by the lab is not latency, so it must not set off a timeout.
                self._monotonic_origin += self._clock.now - self._stopped_at
            else:
                if self.busy:
                    seconds = (ready_at - self._stopped_at) / SECOND
                    self.trace.add(self.name, "wait", f"waits {round(seconds, 3):g} s")
                else:
                    self._turns = 0  # a background timer, and no part of the last request
                self._clock.move_to(ready_at)
            self._resume()

    def finish(self) -> None:
        while self.busy:
            self.advance()

    def hang_up(self, *, only_silent: bool = False) -> None:
        """Close its connections from Redis's side, and let it notice."""
        self.wire.hang_up(only_silent=only_silent)
        if self.alive and self.wire.mail:
            with self._placing_errors():
                self._resume()

    def kill(self) -> None:
        self.trace.add(self.name, "outcome", "DIES")
        self.stop()

    def stop(self) -> None:
        self.alive = self.reusable = False
        self.process.kill()
        self.wire.hang_up()

    def _begin(self, outcome: Callable[[Call], str] | None, **order: Any) -> Call:
        self._call, self._turns, self._parked_until = Call(self._clock.elapsed, outcome), 0, 0
        self.wire.steps = self._call.steps
        with self._placing_errors():
            self._resume(**order)
        return self._call

    def _park_if_polling(self, steps: list[Step]) -> None:
        """A server that keeps asking the same thing, and hearing the same, is waiting for another.

        It is treated as asleep, for a little longer each time. So a spin lock lets its holder
        run, and outlasts the lease of a holder that died.
        """
        self._parked_until = 0
        for command, reply, *_ in steps:
            name = name_of(command)
            # A lock may offer a new token on each try.
            length = 4 if name in SCRIPT_CALLS else 2 if name in ("SET", "SETNX") else None
            poll = repr((command[:length], reply))
            self._call.polls[poll] += 1
            if (count := self._call.polls[poll]) > 2:
                self._parked_until = self._clock.now + min(SECOND, int(1000 * 1.05**count))

    def _resume(self, **order: Any) -> None:
        """Hand over the mail and the time, until the server has nothing more to go on with."""
        while True:
            self._turns += 1
            if self._turns > MOST_TURNS:
                raise Unanswered(f"one request took more than {MOST_TURNS} commands or sleeps")
            now, mail, self.wire.mail = self._clock.now, self.wire.mail, []
            self.reusable = False
            report = self.process.exchange(
                {
                    "wall": now + self._skew,
                    "monotonic": now - self._monotonic_origin,
                    "refusing": self.wire.fault is Fault.GONE,
                    "mail": mail,
                    **order,
                }
            )
            self.reusable, self._stopped_at, order = report["reusable"], now, {}
            self._timer = None if report["timer"] is None else now + report["timer"]
            self._place = report["place"] or self._place
            for event in report["events"]:
                self._handle(event)
            self.wire.flow()
            if not self.wire.mail:
                return

    def _handle(self, event: list[Any]) -> None:
        call = self._call
        match event:
            case ["send", number, data]:
                self.wire.receive(number, data)
            case ["open", number]:
                self.wire.open(number)
            case ["close", number]:
                self.wire.close(number)
            case ["refused"]:
                self.trace.add(self.name, "command", "connect -> refused")
            case ["print", text]:
                self.trace.add(self.name, "output", f"says: {text}")
            case ["warn", text]:
                self.warnings.append(text)
                self.trace.add(self.name, "output", f"warns: {text}")
            case ["end", truth, value, error]:
                call.ended, call.truth, call.value = self._clock.elapsed, truth, value
                call.error = error
                if call.outcome:
                    self.trace.add(self.name, "outcome", call.outcome(call))
            case ["quit", reason, slow]:
                raise (Runaway if slow else CannotJudge)(reason)

    @contextmanager
    def _placing_errors(self) -> Iterator[None]:
        """Say where in its file the server was when the lab gave up."""
        try:
            yield
        except CannotJudge as error:
            self.reusable = False
            raise type(error)(f"{self._place}: {error}") from None
