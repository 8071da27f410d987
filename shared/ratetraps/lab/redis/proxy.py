"""The wire between one server and Redis: a proxy that holds each command until it is released.

A *step* is what Redis does as a unit: one command, one script, or one MULTI ... EXEC. Each command
of a plain pipeline is a step of its own. Handshakes and TIME touch no data, and pass at once.
"""

import random
import re
from collections import deque
from dataclasses import dataclass, field
from enum import Enum
from typing import Any, NamedTuple

import hiredis

from ratetraps.lab.clock import Clock
from ratetraps.lab.errors import CannotJudge, Runaway, Unanswered
from ratetraps.lab.redis.resp import Command, Connection, Reply, name_of
from ratetraps.lab.redis.rewrite import CALL_LOG, OFF_CLOCK, SCRIPT_CALLS, restore, rewrite
from ratetraps.lab.redis.store import Store
from ratetraps.lab.trace import describe, words

_HANDSHAKES = {"HELLO", "AUTH", "CLIENT", "SELECT", "PING", "INFO", "COMMAND"}
_PASS_AT_ONCE = _HANDSHAKES | {"TIME", "SCRIPT", "UNWATCH", "DISCARD"}
# These would block the lab, change the Redis that later scenes use, or reach another Redis.
_UNSUPPORTED = re.compile(
    r"(BL\w+|BR\w+|BZ\w+|[PS]?SUBSCRIBE|MONITOR|P?SYNC|WAIT|WAITAOF|SHUTDOWN|REPLICAOF|SLAVEOF"
    r"|MIGRATE|DEBUG|ACL|MODULE|SAVE|BG\w+|MOVE|SWAPDB|CONFIG SET|SCRIPT DEBUG"
    r"|CLIENT (PAUSE|KILL|REPLY|TRACKING)|" + "|".join(OFF_CLOCK) + r")\b"
)
_FAKE_LACKS = re.compile(
    r"unknown command \S+|global variable '(cmsgpack|struct)'|near '#'"
    r"|attempt to call field '(set_repl|acl_check_cmd)'|field 'REDIS_VERSION\w*'"
)
_POP_LOG = "local log = redis.call('LRANGE', KEYS[1], 0, -1) redis.call('DEL', KEYS[1]) return log"
_NOT_OFFERED = Reply.error("ERR unknown subcommand. Try CLIENT HELP.")
_CALLS_TO_LOG = 200
MOST_HELD = 300


class Fault(Enum):
    """What can be wrong with Redis. The value is how the timeline says it."""

    GONE = "is down"
    STALLED = "stops answering"
    OOM = "is out of memory"
    READONLY = "is a read-only replica"


_ERRORS = {
    Fault.OOM: "OOM command not allowed when used memory > 'maxmemory'.",
    Fault.READONLY: "READONLY You can't write against a read only replica.",
}


class Step(NamedTuple):
    command: Command
    reply: Any
    queued: list[Command]  # what a transaction queued
    scripted: list[Command]  # what scripts called, unless the trace was folded


@dataclass
class Link:
    """One of the server's connections."""

    number: int
    upstream: Connection
    reader: hiredis.Reader = field(default_factory=hiredis.Reader)
    held: deque[Command] = field(default_factory=deque)
    queued: list[Command] | None = None  # inside MULTI
    silent: bool = False  # its replies no longer reach the server


class Wire:
    def __init__(self, name: str, store: Store, clock: Clock, fault: Fault | None) -> None:
        self._name, self._store, self._clock, self._trace = name, store, clock, clock.trace
        self._links: dict[int, Link] = {}
        self._seeds = random.Random(name)
        self.fault = fault
        self.mail: list[tuple[int, str | None]] = []  # replies for the server; None hangs up
        self.steps: list[Step] = []  # those of the current call

    def open(self, number: int) -> None:
        self._links[number] = Link(number, self._store.connect())

    def receive(self, number: int, data: str) -> None:
        if link := self._links.get(number):
            link.reader.feed(data.encode("latin-1"))
            while command := link.reader.gets():
                link.held.append(command)
            if len(link.held) > MOST_HELD:
                raise Unanswered(f"a flood: more than {MOST_HELD} commands sent at once")

    def close(self, number: int) -> None:
        if link := self._links.pop(number, None):
            link.upstream.close()
            self.mail.append((number, None))

    def hang_up(self, *, only_silent: bool = False) -> None:
        for link in list(self._links.values()):
            if link.silent or not only_silent:
                self.close(link.number)

    @property
    def next_command(self) -> Command | None:
        """The command that is waiting for its turn."""
        return next((link.held[0] for link in self._links.values() if link.held), None)

    @property
    def next_step(self) -> list[Command]:
        """That command, or the whole transaction that it opens."""
        held = next((list(link.held) for link in self._links.values() if link.held), [])
        names = list(map(name_of, held))
        return held[: names.index("EXEC") + 1] if names[:1] == ["MULTI"] else held[:1]

    def flow(self) -> None:
        """Let through all that is not a step."""
        for link in self._links.values():
            if self.fault is Fault.STALLED and link.held:
                link.silent = True
                self._trace.add(self._name, "command", describe(link.held[0], "(no reply)"))
            if link.silent:
                link.held.clear()
            while link.held and _passes_at_once(link):
                self._run(link)

    def release(self, *, lose_reply: bool = False) -> None:
        """Take the next step. If its reply is lost, Redis still runs all that it was sent."""
        link = next(link for link in self._links.values() if link.held)
        link.silent = lose_reply
        self._clock.tick()
        self._run(link)
        while link.held and (link.queued is not None or link.silent):
            self._run(link)

    def _run(self, link: Link) -> None:
        command = link.held.popleft()
        name = name_of(command)
        reply = self._answer(link, name, command)
        if not link.silent:
            self.mail.append((link.number, reply.raw.decode("latin-1")))
        if name == "MULTI":
            link.queued = []
        elif link.queued is not None and name not in ("EXEC", "DISCARD"):
            link.queued.append(command)
        elif name not in _HANDSHAKES:
            queued, link.queued = link.queued or [], None
            self._record(link, command, reply.value, queued)

    def _answer(self, link: Link, name: str, command: Command) -> Reply:
        if unsupported := _UNSUPPORTED.match(words(command[:2]).upper()):
            raise CannotJudge(f"the lab cannot run {unsupported[0]}")
        if self.fault in _ERRORS and name not in _PASS_AT_ONCE | {"MULTI", "WATCH"}:
            if name == "EXEC":
                link.upstream.send("DISCARD")
                return Reply.error("EXECABORT Transaction discarded because of previous errors.")
            return Reply.error(_ERRORS[self.fault])
        if name == "CLIENT" and command[1:2] in ([b"SETINFO"], [b"MAINT_NOTIFICATIONS"]):
            return _NOT_OFFERED  # as by Redis 7.0. It spares every new connection three round trips
        self._store.has_functions |= name == "FUNCTION"
        seed, log = self._seeds.getrandbits(31), 0 if self._trace.folding else _CALLS_TO_LOG
        try:
            reply = link.upstream.send(*rewrite(command, self._clock.now, seed, log))
        except Runaway:
            self._store.stop()  # a script that has written cannot be killed, so Redis must go
            raise
        if name in ("SCRIPT", "EXEC") or isinstance(reply.value, Exception):
            reply = Reply.parse(restore(reply.raw))
            if name not in _HANDSHAKES:
                self._blame_the_lab(reply.raw.decode("latin-1"))
        return reply

    def _blame_the_lab(self, reply: str) -> None:
        """An error that a plain Redis would not have given must not count against the program."""
        if off_clock := re.search(r"(\w+) is off the lab clock", reply):
            raise CannotJudge(f"the lab cannot run {off_clock[1]}")
        if self._store.backend.name == "fake" and (lack := _FAKE_LACKS.search(reply)):
            raise CannotJudge(
                f"fakeredis cannot run this ({lack[0]}): "
                "use a real Redis, with --backend local or --backend docker"
            )

    def _record(self, link: Link, command: Command, reply: Any, queued: list[Command]) -> None:
        if self._trace.folding or not any(name_of(c) in SCRIPT_CALLS for c in [command, *queued]):
            scripted = []
        else:
            scripted = _parse_log(link.upstream.send("EVAL", _POP_LOG, 1, CALL_LOG).value)
        self.steps.append(Step(command, reply, queued, [call for call, _ in scripted]))

        if not queued:
            headline, inner = describe(command, reply), scripted
        elif isinstance(reply, list):
            headline, inner = "MULTI ... EXEC", [*zip(queued, reply, strict=False), *scripted]
        else:
            headline, inner = "MULTI ... " + describe(command, reply or "aborted"), []
        self._trace.add(self._name, "command", headline)
        for call, answer in inner:
            self._trace.add(self._name, "inner", describe(call, answer))


def _passes_at_once(link: Link) -> bool:
    name = name_of(link.held[0])
    if name == "MULTI" or link.queued is not None:
        # A whole transaction waits as one step. A client that sends it piecemeal needs each QUEUED.
        return all(name_of(command) != "EXEC" for command in link.held)
    return name in _PASS_AT_ONCE


def _parse_log(log: list[bytes]) -> list[tuple[Command, bytes]]:
    calls, items = [], iter(log)
    for count in items:
        *command, reply = (next(items) for _ in range(int(count) + 1))
        calls.append((command or [b""], reply))
    return calls
