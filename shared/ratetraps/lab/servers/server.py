"""One API server: a process that runs the file under test, its proxy to Redis, and its calls.

The process runs only during a *turn*. The lab sends it the time and some messages, and it reports
back when everything in it is waiting again.

While the proxy holds one of its commands, the server's monotonic clock stands still. The time for
which the lab holds a step is not latency, so it must not set off a timeout.
"""

from collections.abc import Callable
from itertools import chain, count
from pathlib import Path
from typing import Any, NamedTuple

from ratetraps.lab.clock import Clock
from ratetraps.lab.errors import CannotJudge, DoesNotLoad, ProtocolError, Runaway, Unanswered
from ratetraps.lab.logs import LogOrigin
from ratetraps.lab.redis.faults import Fault
from ratetraps.lab.redis.proxy import RedisProxy
from ratetraps.lab.servers.call import Call
from ratetraps.lab.servers.process import Process
from ratetraps.lab.servers.processes import Program
from ratetraps.lab.servers.settings import LoadedSettings
from ratetraps.lab.trace import duration
from ratetraps.protocol import SECOND, Report, ToLab, ToServer

MAX_TURNS = 1000  # steps, handshakes and sleeps in one call
MAX_BACKGROUND_TURNS = 10_000  # timers that belong to no call, while one is waiting
_TOO_MANY_TURNS = f"one request took more than {MAX_TURNS} commands or sleeps"


class PendingTimer(NamedTuple):
    """The earliest timer in a server. The later ones cannot fire before it."""

    call: Call  # whose turn it is when the timer fires
    after: int
    sleep: bool
    background: bool  # no running call has set it


class Server:
    def __init__(
        self,
        name: str,
        program: Program,
        process: Process,
        proxy: RedisProxy,
        clock: Clock,
        settings: LoadedSettings,
    ) -> None:
        self.name, self.program, self.process, self.proxy = name, program, process, proxy
        self.clock = clock
        self._settings = settings  # the lab's, to which all its servers add
        self.skew = 0.0  # seconds by which its wall clock is ahead
        self.monotonic = 0
        self.functions: dict[str, int] = {}  # the file's, with how many arguments each takes
        self.imports: list[str] = []  # installed modules of its own that forks may share
        self.warnings: list[str] = []
        self.output: list[str] = []  # all that it has printed or logged
        self.reusable = False
        self.alive = True
        self.turns = 0
        self.deferring = False  # new calls wait for `flush`, so that they arrive in one turn
        self._calls: dict[int, Call] = {}  # by id, until they are no longer busy
        self._latest: Call
        self._outbox: list[ToServer] = []
        self._timer: PendingTimer | None = None
        self._stopped_at, self._was_held, self._background_turns = clock.now, False, 0

    # Starting calls

    def load(self, url: str, parent: str | None, seed: str) -> None:
        """Run the file, and its `connect`."""
        self._settings.programs.add(self.program)
        call = self._new_call(None)
        self._outbox.append(
            {
                "type": "load",
                "call": call.id,
                "path": str(self.program.path),
                "source": self.program.source.decode("latin-1"),
                "entry_points": list(self.program.entry_points),
                "url": url,
                "server": self.name,
                "parent": parent,
                "seed": seed,
                "app": self.program.app,
            }
        )
        self.flush()
        self.finish()
        if call.error:
            raise DoesNotLoad(call.error)
        self.warnings.clear()

    def start(
        self,
        function: str,
        *args: Any,
        outcome: Callable[[Call], str] | None = None,
        exact: bool = False,
    ) -> Call:
        """Call `function(redis, *args)`, and let it run up to its first step."""
        if not self.deferring:
            self.clock.tick()
        call = self._new_call(outcome)
        self._outbox.append(
            {"type": "call", "call": call.id, "function": function, "args": [*args], "exact": exact}
        )
        if not self.deferring:
            self.flush()
        return call

    def flush(self) -> None:
        """Deliver new calls and replies, if there are any."""
        if self.alive and (self._outbox or self.proxy.replies):
            try:
                self._run()
            except CannotJudge as error:
                raise self._with_place(error, self._latest) from None

    # Running them

    @property
    def calls(self) -> list[Call]:
        """Those that are busy, the oldest first."""
        return [call for call in self._calls.values() if call.busy]

    @property
    def busy(self) -> bool:
        return bool(self.calls)

    def ready_at(self, call: Call) -> int | None:
        if call in self.proxy.releasable:
            return max(self._stopped_at, call.parked_until)
        if self._timer and self._timer.call is call and self._timer_may_fire(self._timer):
            return max(self._stopped_at + self._timer.after, call.parked_until)
        return None

    @property
    def background_timer(self) -> int | None:
        """When an idle server next has something to do."""
        idle = self.alive and self._timer and not self.busy
        return self.ready_at(self._latest) if idle else None

    def advance(self, call: Call | None = None, *, lose_reply: bool = False) -> None:
        """Give a turn to `call`, by default to the one that can go on soonest."""
        call = call or soonest(self.calls or [self._latest])
        try:
            if (ready_at := self.ready_at(call)) is None:
                raise Unanswered("the request waits for ever")
            if call in self.proxy.releasable:
                self._count_turn(call)
                self.clock.move_to(ready_at)
                if call.ended is not None:
                    call.log("wait", "has answered already, but its client still sends:")
                self.proxy.release(call, lose_reply=lose_reply)
                call.park_if_polling()
                self._run()
            else:
                self._fire_timer(call, ready_at)
        except CannotJudge as error:
            raise self._with_place(error, call) from None

    def finish(self) -> None:
        while calls := self.calls:
            self.advance(soonest(calls))

    # Faults

    def set_fault(self, fault: Fault | None, every: int = 1) -> None:
        self.proxy.set_fault(fault, every)
        self.flush()

    def drop_silent_connections(self) -> None:
        self.proxy.disconnect(only_silent=True)
        self.flush()

    def kill(self) -> None:
        self.clock.trace.accident(f"server {self.name} dies", self.name)
        if self.program.is_node:  # its process gets no more turns, and is kept for another run
            self.alive = False
            self.proxy.disconnect()
        else:
            self.stop()

    def stop(self) -> None:
        self.alive = self.reusable = False
        self.process.kill()
        self.proxy.disconnect()

    # Turns

    def _new_call(self, outcome: Callable[[Call], str] | None) -> Call:
        self._calls = {id: call for id, call in self._calls.items() if call.busy}
        name = self.name
        if self._calls:
            taken = {call.name for call in self._calls.values()}
            names = chain([name], (f"{self.name}{number}" for number in count(2)))
            name = next(name for name in names if name not in taken)
        call = Call(self, self.clock.trace.new_call_id(), name, self.clock.elapsed, outcome)
        self._calls[call.id] = self._latest = call
        self._background_turns = 0
        return call

    def _owner(self, call_id: int) -> Call:
        """Work that outlives its call, or that calls share, counts as the oldest running call's."""
        call = self._calls.get(call_id)
        if call and call.ended is None:
            return call
        return next((call for call in self._calls.values() if call.ended is None), self._latest)

    def _timer_may_fire(self, timer: PendingTimer) -> bool:
        """While steps are held, only a sleep may end, since any other timer could be a timeout.
        But if all the held calls are polling, they may be waiting for this very timer."""
        held = [call for call in self._calls.values() if call in self.proxy.senders]
        return timer.call not in held and (timer.sleep or all(call.parked for call in held))

    def _fire_timer(self, call: Call, due: int) -> None:
        assert self._timer
        if not call.busy:
            call.start_background_work()
        elif self._timer.background:
            self._background_turns += 1
            if self._background_turns > MAX_BACKGROUND_TURNS:
                raise Unanswered("the request waits for ever")
        else:
            self._count_turn(call)
            call.log("wait", f"waits {duration((due - self._stopped_at) / SECOND)}")
        self.clock.move_to(due)
        self._run(at_least=self._timer.after)

    def _count_turn(self, call: Call) -> None:
        call.turns += 1
        if call.turns > MAX_TURNS:
            raise Unanswered(_TOO_MANY_TURNS)

    def _run(self, at_least: int = 0) -> None:
        """Give the server turns until no reply is left for it. Its monotonic clock moves on by
        `at_least` microseconds, even if it has been standing still."""
        for _ in range(MAX_TURNS):
            self.monotonic += max(at_least, self._monotonic_step())
            messages = self.proxy.replies + self._outbox
            self.proxy.replies, self._outbox, self.reusable, at_least = [], [], False, 0
            report = self._exchange(messages)
            self._stopped_at, self.reusable = self.clock.now, report["reusable"]
            for message in report["messages"]:
                self._handle(message)
            if len(self._calls) > 1:  # each may have read a microsecond of its own
                self.clock.move_to(self.clock.now + len(self._calls))
            self._timer = self._pending_timer(report)
            self.proxy.pass_through()
            self._was_held = bool(self.proxy.senders)
            if not self.proxy.replies:
                return
        raise Unanswered(_TOO_MANY_TURNS)

    def _monotonic_step(self) -> int:
        """The microseconds since the last turn. If a command was held, only one of them counts, so
        that two readings differ. Even that one must not set off a timeout."""
        passed = self.clock.now - self._stopped_at
        if not self._was_held:
            return passed
        return 0 if self._timer and self._timer.after <= 1 else min(passed, 1)

    def _exchange(self, messages: list[ToServer]) -> Report:
        self.turns += 1
        wall = self.clock.now + round(self.skew * SECOND)
        return self.process.exchange(
            {"wall": wall, "monotonic": self.monotonic, "messages": messages}
        )

    def _pending_timer(self, report: Report) -> PendingTimer | None:
        if not (timer := report["timer"]):
            return None
        call = self._owner(timer["call"])
        background = call.id != timer["call"] or call.ended is not None
        return PendingTimer(call, timer["after"], timer["sleep"] and not background, background)

    def _handle(self, message: ToLab) -> None:
        match message:
            case {"type": "send", "call": int(id), "socket": int(number), "data": str(data)}:
                self.proxy.receive(number, data, self._owner(id))
            case {"type": "result", "call": int(id), "value": value, "truth": truth}:
                self._end(id, value, truth, None)
            case {"type": "error", "call": int(id), "text": str(text)}:
                self._end(id, None, None, text)
            case {"type": "open", "call": int(id), "socket": int(number)}:
                self.proxy.open(number, self._owner(id))
            case {"type": "close", "socket": int(number)}:
                self.proxy.close(number)
            case {
                "type": "output",
                "call": int(id),
                "text": str(text),
                "warning": bool(warning),
                "level": "debug" | "info" | "warning" | "error" as level,
                "line": int() | None as line,
            }:
                self._record_output(self._owner(id), text, LogOrigin(level, line), warning=warning)
            case {"type": "variable", "name": str(name), "value": str(value)}:
                self._settings.variables.add((name, value))
            case {"type": "read", "path": str(path)}:
                self._settings.files.add(Path(path))
            case {
                "type": "loaded",
                "call": int(id),
                "functions": dict(found),
                "imports": list(new),
            }:
                self.functions, self.imports = found, new
                self._end(id, None, None, None)
            case {"type": "quit", "place": str(place), "reason": str(reason), "slow": bool(slow)}:
                self.stop()
                place = place or self.program.path.name
                raise (Runaway if slow else CannotJudge)(f"{place}: {reason}")
            case _:
                raise ProtocolError(f"the lab does not know the message {message}")

    def _end(self, call_id: int, value: Any, truth: Any, error: str | None) -> None:
        call = self._calls[call_id]
        call.ended, call.value, call.truth, call.error = self.clock.elapsed, value, truth, error
        if call.outcome and self.clock.trace.recording:
            call.log("outcome", call.outcome(call))

    def _record_output(self, call: Call, text: str, origin: LogOrigin, *, warning: bool) -> None:
        self.output.append(text)
        if warning:
            self.warnings.append(text)
            call.warnings.append(text)
        shown = f"{'warns' if warning else 'says'}: {text}"
        self.clock.trace.add(call.name, "output", shown, call.id, origin)

    def _with_place(self, error: CannotJudge, call: Call) -> CannotJudge:
        """When the lab gives up, say where in its file the call was."""
        if not self.alive:  # it has quit, and said where
            return error
        place, deadlock = self._locate(call)
        self.reusable = False
        if deadlock and isinstance(error, Unanswered):
            reason = "deadlock: it is blocked on a lock, queue or thread that nothing will free"
            return Unanswered(f"{place}: {reason}")
        return type(error)(f"{place}: {error}")

    def _locate(self, call: Call) -> tuple[str, bool]:
        if self.process.running:
            for message in self._exchange([{"type": "locate", "call": call.id}])["messages"]:
                if message["type"] == "located":
                    return message["place"], message["deadlock"]
        return self.program.path.name, False


def soonest(calls: list[Call]) -> Call:
    """The call that can go on with the least waiting. Of equals, the first."""
    if len(calls) == 1:
        return calls[0]
    awake = next((call for call in calls if call.awake), None)
    return awake or min(calls, key=lambda call: call.ready_at or float("inf"))
