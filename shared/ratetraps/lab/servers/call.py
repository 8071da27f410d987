"""One call of a function in the file under test, such as `allow`. The scheduler orders these.

Until it ends, a call is always stopped at one of three points: its next step is held by the proxy,
or it waits for a timer, or it waits for something that another call must do, such as free a lock.
"""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

from ratetraps.lab.clock import Clock
from ratetraps.lab.redis.proxy import RedisProxy, Step
from ratetraps.lab.redis.resp import Command, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS
from ratetraps.lab.trace import Kind
from ratetraps.protocol import SECOND


class CallServer(Protocol):
    """What a call needs from the server that it runs in."""

    alive: bool
    clock: Clock
    proxy: RedisProxy

    def ready_at(self, call: "Call") -> int | None: ...

    def advance(self, call: "Call", *, lose_reply: bool = False) -> None: ...


@dataclass(eq=False)
class Call:
    """`started` and `ended` are seconds since the run began."""

    server: CallServer
    id: int
    name: str  # the server's, and a number if it shares the server: A, A2, A3
    started: float
    outcome: Callable[["Call"], str] | None  # puts its result into words for the timeline
    ended: float | None = None
    value: Any = None  # the result, as far as JSON can carry it
    truth: bool | None = None  # None if the result has no truth value of its own
    error: str | None = None
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    turns: int = 0
    parked_until: int = 0
    _in_background: bool = False
    _polls: dict[Hashable, int] = field(default_factory=dict)

    @property
    def busy(self) -> bool:
        """It has not returned, or it has sent commands without waiting for them."""
        return self.server.alive and (self.ended is None or self in self.server.proxy.senders)

    @property
    def next_step(self) -> list[Command]:
        return self.server.proxy.next_step(self)

    @property
    def ready_at(self) -> int | None:
        """When it can go on, on the lab's clock. None while it depends on another call."""
        return self.server.ready_at(self)

    @property
    def awake(self) -> bool:
        """It can take a step now, with no time passing."""
        return self in self.server.proxy.releasable and not self.parked

    @property
    def parked(self) -> bool:
        return self.parked_until > self.server.clock.now

    def advance(self, *, lose_reply: bool = False) -> None:
        """Take its next step or, if it has none, wake it. The clock moves as far as that needs."""
        self.server.advance(self, lose_reply=lose_reply)

    def log(self, kind: Kind, text: str) -> None:
        self.server.clock.trace.add(self.name, kind, text, self.id)

    def start_background_work(self) -> None:
        """A timer wakes its idle server. What follows is no part of this request. It is no poll
        either, even if the same command comes again and again, as with a heartbeat."""
        self.turns, self._in_background = 0, True

    def park_if_polling(self) -> None:
        """A call that keeps asking the same thing, and hearing the same, is waiting for another.

        It is treated as asleep, for a little longer each time. So a spin lock lets its holder
        run, and outlasts the lease of a holder that died.
        """
        self.parked_until = 0
        if not self.steps or self._in_background:
            return
        step = self.steps[-1]
        lost_a_conflict = step.queued and step.reply is None
        if lost_a_conflict or name_of(step.command) in ("WATCH", "UNWATCH"):
            return
        poll = *map(_question, step.queued or [step.command]), repr(step.reply)
        count = self._polls[poll] = self._polls.get(poll, 0) + 1
        if count > 2:
            self.parked_until = self.server.clock.now + min(SECOND, int(1000 * 1.05**count))


def _question(command: Command) -> tuple[bytes, ...]:
    """The part of a command that a poll repeats. A lock may offer a new token on each try."""
    name = name_of(command)
    return tuple(command[: 4 if name in SCRIPT_CALLS else 2 if name in ("SET", "SETNX") else None])
