"""A proxy between one server and Redis, which holds each step until the lab releases it.

A *step* is what Redis does as a unit: one command, one script, or one MULTI ... EXEC. Each command
of a plain pipeline is a step of its own. Handshakes and TIME touch no data, and pass at once.
"""

import random
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

import hiredis

from ratetraps.lab.clock import Clock
from ratetraps.lab.errors import Unanswered
from ratetraps.lab.redis import unsupported
from ratetraps.lab.redis.faults import (
    ERROR_REPLIES,
    TRANSACTION_ABORTED,
    Fault,
    as_a_replica,
    refusal,
)
from ratetraps.lab.redis.hash_slots import keys_of
from ratetraps.lab.redis.resp import Command, Reply, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS, SCRIPT_OUTPUT
from ratetraps.lab.redis.store import Store
from ratetraps.lab.redis.upstream import HANDSHAKES, Upstream
from ratetraps.lab.trace import Kind, describe, words
from ratetraps.protocol import ToServer

MAX_HELD = 300  # commands from one call on one connection
_PASS_AT_ONCE = HANDSHAKES | {"TIME", "UNWATCH", "DISCARD"}


class Step(NamedTuple):
    command: Command
    reply: Any
    queued: list[Command]  # what a transaction queued
    scripted: list[Command]  # what scripts called, if the trace is recording
    reply_lost: bool
    demoted_connection: int | None = None  # its number, if it was open during a failover


def keys_in(steps: Iterable[Step]) -> list[bytes]:
    commands = (c for step in steps for c in [step.command, *step.queued, *step.scripted])
    return [*dict.fromkeys(key for command in commands for key in keys_of(command))]


class Sender(Protocol):
    """The call that a command belongs to."""

    steps: list[Step]

    def log(self, kind: Kind, text: str) -> None: ...


class Held(NamedTuple):
    name: str
    command: Command
    sender: Sender


@dataclass
class ClientConnection:
    number: int
    upstream: Upstream
    reader: hiredis.Reader = field(default_factory=hiredis.Reader)
    held: deque[Held] = field(default_factory=deque)
    queued: list[tuple[Command, int]] | None = None  # inside MULTI: each command, and its seed
    aborted: bool = False  # a command of the open transaction was refused, so EXEC must fail
    silent: bool = False  # its replies no longer reach the server
    demoted: bool = False  # it was open during a failover


class RedisProxy:
    def __init__(self, seed: str, store: Store, clock: Clock) -> None:
        self.replies: list[ToServer] = []  # for the server's next turn
        # The calls whose next step can be released. A connection's commands keep their order.
        self.releasable: dict[Sender, ClientConnection] = {}
        self.senders: set[Sender] = set()  # the calls that have any command held
        self._store, self._clock, self._trace = store, clock, clock.trace
        self._connections: dict[int, ClientConnection] = {}
        self._hanging: list[int] = []  # attempts to connect that have had no answer
        self._seeds = random.Random(seed)  # for the random numbers in scripts
        self._fault: Fault | None = None
        self._every, self._steps_in_fault = 1, 0

    @property
    def is_connected(self) -> bool:
        return bool(self._connections)

    # What the server does

    def open(self, number: int, sender: Sender) -> None:
        if self._fault is Fault.GONE:
            sender.log("command", "connect -> refused")
            self.replies.append({"type": "refused", "socket": number})
        elif self._fault is Fault.UNREACHABLE:
            sender.log("command", "connect -> (no reply)")
            self._hanging.append(number)
        else:
            self._accept(number)

    def receive(self, number: int, data: str, sender: Sender) -> None:
        if connection := self._connections.get(number):
            connection.reader.feed(data.encode("latin-1"))
            while command := connection.reader.gets():
                connection.held.append(Held(name_of(command), command, sender))
            if len(connection.held) > MAX_HELD * (len(self.senders) + 1):
                raise Unanswered(f"a flood: more than {MAX_HELD} commands sent at once")

    def close(self, number: int) -> None:
        if number in self._hanging:
            self._hanging.remove(number)
        if connection := self._connections.pop(number, None):
            connection.upstream.close()

    # What the lab does

    def set_fault(self, fault: Fault | None, every: int = 1) -> None:
        """If the fault is an error reply, only one step in `every` gets it."""
        self._fault, self._every, self._steps_in_fault = fault, every, 0
        if not (fault and fault.is_silent):
            self.disconnect(only_silent=fault is not Fault.GONE)
        while self._hanging and fault is not Fault.UNREACHABLE:
            if fault is Fault.GONE:
                self.replies.append({"type": "refused", "socket": self._hanging.pop(0)})
            else:
                self._accept(self._hanging.pop(0))
        self.pass_through()

    def fail_over(self) -> None:
        for connection in self._connections.values():
            connection.demoted = True

    def disconnect(self, *, only_silent: bool = False) -> None:
        for connection in list(self._connections.values()):
            if connection.silent or not only_silent:
                self.close(connection.number)
                self.replies.append({"type": "closed", "socket": connection.number})
        self.pass_through()

    def pass_through(self) -> None:
        """Answer all that is not a step, and work out which calls are held."""
        self.releasable, self.senders = {}, set()
        for connection in self._connections.values():
            if not (held := connection.held):
                continue
            if self._fault and self._fault.is_silent:
                connection.silent = True
                held[0].sender.log("command", describe(held[0].command, "(no reply)"))
            if connection.silent:
                held.clear()
            while held and _passes_at_once(connection):
                self._run(connection)
            if held:
                self.releasable.setdefault(held[0].sender, connection)
                self.senders.update(command.sender for command in held)

    def next_step(self, sender: Sender) -> list[Command]:
        """The command that a call can take next, or the whole transaction that it opens."""
        if not (connection := self.releasable.get(sender)):
            return []
        if connection.held[0].name != "MULTI":
            return [connection.held[0].command]
        names = [held.name for held in connection.held]
        return [held.command for held in connection.held][: names.index("EXEC") + 1]

    def release(self, sender: Sender, *, lose_reply: bool = False) -> None:
        """Take a call's next step. If its reply is lost, Redis still runs all that it was sent."""
        connection = self.releasable[sender]
        connection.silent = lose_reply
        self._clock.tick()
        self._run(connection)
        while connection.held and (connection.queued is not None or connection.silent):
            self._run(connection)
        self._steps_in_fault += 1

    def _accept(self, number: int) -> None:
        self._connections[number] = ClientConnection(number, Upstream(self._store))
        self.replies.append({"type": "opened", "socket": number})

    def _run(self, connection: ClientConnection) -> None:
        name, command, sender = held = connection.held.popleft()
        unsupported.check_command(command)
        if name == "TIME":
            self._clock.tick()  # Redis never gives two commands the same microsecond
        seed = self._seeds.getrandbits(31)
        is_healthy = not self._fault and not connection.demoted and not connection.aborted
        refused = None if is_healthy else self._error_reply(connection, command)
        reply = refused or connection.upstream.run(
            name, command, self._clock.now, seed, log=self._trace.recording
        )
        reply = as_a_replica(command, reply) if connection.demoted else reply
        if not connection.silent:
            data = reply.raw.decode("latin-1")
            self.replies.append({"type": "data", "socket": connection.number, "data": data})
        ends_transaction = name == "EXEC" or (name == "DISCARD" and not refused)
        if name == "MULTI" and not refused:
            connection.queued = []
        elif connection.queued is not None and not ends_transaction:
            connection.queued.append((command, seed))
            connection.aborted |= bool(refused)
        elif name in HANDSHAKES:
            if refused:  # shown without its arguments, which may hold a password
                sender.log("command", describe(command[:1], reply.value))
        else:
            queued, connection.queued, connection.aborted = connection.queued or [], None, False
            scripted = self._log(connection, held, seed, reply.value, queued)
            commands = [queued_command for queued_command, _ in queued]
            demoted = connection.number if connection.demoted else None
            step = Step(command, reply.value, commands, scripted, connection.silent, demoted)
            sender.steps.append(step)

    def _error_reply(self, connection: ClientConnection, command: Command) -> Reply | None:
        if name_of(command) != "EXEC":
            error = self._refusal(connection, command, in_multi=connection.queued is not None)
            return Reply.error(error) if error else None
        # The fault may have begun or ended since the commands were queued.
        commands = [command, *(queued for queued, _ in connection.queued or [])]
        if connection.aborted or any(self._refusal(connection, each) for each in commands):
            connection.upstream.discard()
            return Reply.error(TRANSACTION_ABORTED)
        return None

    def _refusal(
        self, connection: ClientConnection, command: Command, *, in_multi: bool = False
    ) -> str | None:
        if connection.demoted:
            return refusal(Fault.READONLY, command)
        if self._fault not in ERROR_REPLIES or self._steps_in_fault % self._every:
            return None
        return refusal(self._fault, command, in_multi=in_multi)

    def _log(
        self,
        connection: ClientConnection,
        held: Held,
        seed: int,
        reply: Any,
        queued: list[tuple[Command, int]],
    ) -> list[Command]:
        """Add a step to the trace. Returns the calls that its scripts made."""
        if not self._trace.recording:
            return []
        log = held.sender.log
        commands = [held.command, *(command for command, _ in queued)]
        has_script = any(name_of(command) in SCRIPT_CALLS for command in commands)
        calls = connection.upstream.script_calls() if has_script else {}
        if not queued:
            log("command", describe(held.command, reply))
            for call in calls.get(seed, []):
                log(*_script_row("inner", *call))
        elif isinstance(reply, list):
            log("command", "MULTI ... EXEC")
            for (command, its_seed), its_reply in zip(queued, reply, strict=False):
                log("inner", describe(command, its_reply))
                for call in calls.get(its_seed, []):
                    log(*_script_row("nested", *call))
        else:
            log("command", "MULTI ... " + describe(held.command, reply or "aborted"))
        return [call for script in calls.values() for call, _ in script if call != [SCRIPT_OUTPUT]]


def _script_row(kind: Kind, command: Command, reply: Any) -> tuple[Kind, str]:
    if command == [SCRIPT_OUTPUT]:
        return "script-output", f"logs: {words([reply])}"
    return kind, describe(command, reply)


def _passes_at_once(connection: ClientConnection) -> bool:
    name = connection.held[0].name
    if name == "MULTI" or connection.queued is not None:
        # A whole transaction waits as one step. A client that sends it piecemeal needs each QUEUED.
        return all(held.name != "EXEC" for held in connection.held)
    return name in _PASS_AT_ONCE
