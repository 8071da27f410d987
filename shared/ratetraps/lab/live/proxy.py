"""A proxy on a real port, between one copy of an app and the lab's Redis. Each of the app's
connections has a thread. Commands pass unchanged, unless the lab has set a fault."""

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

import hiredis

from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.live.exchange import Exchange
from ratetraps.lab.live.monitor import ScriptMonitor
from ratetraps.lab.redis import topology
from ratetraps.lab.redis.faults import (
    ERROR_REPLIES,
    TRANSACTION_ABORTED,
    Fault,
    as_a_replica,
    refusal,
)
from ratetraps.lab.redis.proxy import Step, keys_in
from ratetraps.lab.redis.resp import Command, Connection, Reply, name_of
from ratetraps.lab.redis.rewrite import SCRIPT_CALLS, remember_script
from ratetraps.lab.redis.store import Store
from ratetraps.lab.redis.upstream import HANDSHAKES
from ratetraps.lab.trace import command_words, describe

_OK = Reply.parse(b"+OK\r\n")
_NO_STEP = HANDSHAKES | {"MULTI", "DISCARD", "UNWATCH", "QUIT"}
# After one of these, Redis also sends what nobody has asked for.
_STREAMING = (b"SUBSCRIBE", b"PSUBSCRIBE", b"SSUBSCRIBE", b"CLIENT TRACKING")
# The proxy takes any password, so it must not pass on what could harm this machine.
_ADMIN = {"ACL", "BGREWRITEAOF", "BGSAVE", "CONFIG", "DEBUG", "FAILOVER", "MIGRATE", "MODULE"}
_ADMIN |= {"MONITOR", "PSYNC", "REPLICAOF", "SAVE", "SHUTDOWN", "SLAVEOF", "SYNC"}


class LiveProxy:
    def __init__(self, store: Store, monitor: ScriptMonitor) -> None:
        self.store, self.monitor = store, monitor
        self.fault: Fault | None = None
        self.exchanges: list[Exchange] = []  # the requests that are under way, oldest first
        self.sessions: set[_Session] = set()
        # The commands that the app sends while it has no request, as its job queue does.
        self.background: set[tuple[str, tuple[bytes, ...]]] = set()
        self.was_reached = threading.Event()
        self._listener = _Listener(self, 0)
        self.port = self._listener.port
        self._listener.open()

    def set_fault(self, fault: Fault | None) -> None:
        was_gone, self.fault = self.fault is Fault.GONE, fault
        if fault is Fault.GONE and not was_gone:
            self._listener.close()
            # A port that is bound but not open refuses connections, and no other program gets it.
            self._listener = _Listener(self, self.port)
        elif was_gone and fault is not Fault.GONE:
            self._listener.open()
        for session in list(self.sessions):
            if fault is Fault.GONE or session.is_silent or session.is_demoted:
                session.drop()

    def fail_over(self) -> None:
        for session in list(self.sessions):
            session.is_demoted = True

    def close(self) -> None:
        self.set_fault(Fault.GONE)
        self._listener.server_close()


class _Listener(ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True
    request_queue_size = 128

    def __init__(self, proxy: LiveProxy, port: int) -> None:
        super().__init__(("127.0.0.1", port), _Session, bind_and_activate=False)
        self.server_bind()
        self.proxy, self.port = proxy, self.server_address[1]

    def open(self) -> None:
        self.server_activate()
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Session(BaseRequestHandler):
    """One connection of the app."""

    server: _Listener

    def setup(self) -> None:
        self.proxy = self.server.proxy
        self.is_silent = False  # its replies no longer reach the app
        self.is_demoted = False  # it was open during a failover
        self._loses_reply = self._resp3 = self._aborted = False
        self._queued: list[Command] | None = None  # inside MULTI
        self._exchange: Exchange | None = None  # that used it last
        self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.proxy.sessions.add(self)
        self.proxy.was_reached.set()

    def handle(self) -> None:
        endings = OSError, CannotJudge, hiredis.ProtocolError
        with suppress(*endings), closing(self.proxy.store.connect()) as upstream:
            upstream.allow_blocking()
            commands = self._commands()
            for command in commands:
                if b" ".join(command[:2]).upper().startswith(_STREAMING):
                    threading.Thread(target=self._relay, args=[upstream], daemon=True).start()
                    upstream.write(*command)
                    for later in (each for each in commands if name_of(each) not in _ADMIN):
                        upstream.write(*later)
                else:
                    self._serve(command, upstream)

    def finish(self) -> None:
        self.proxy.sessions.discard(self)

    def drop(self) -> None:
        with suppress(OSError):
            self.request.shutdown(socket.SHUT_RDWR)

    def _commands(self) -> Iterator[Command]:
        """If a reply is lost, Redis still runs all that it has been sent."""
        reader = hiredis.Reader()
        while self.proxy.fault is not Fault.GONE and not self._loses_reply:
            if not (data := self.request.recv(65536)):
                return
            reader.feed(data)
            while isinstance(command := reader.gets(), list) and command:
                yield command

    def _relay(self, upstream: Connection) -> None:
        with suppress(OSError, CannotJudge):
            while True:
                self.request.sendall(upstream.read().raw)

    def _serve(self, command: Command, upstream: Connection) -> None:
        began, name = time.time(), name_of(command)
        number = self.client_address[1] if self.is_demoted else None
        step = Step(command, None, self._queued or [], [], False, number)
        exchange = self._owner(step)
        self.is_silent |= self.proxy.fault is Fault.STALLED
        if self.is_silent:
            if exchange:
                shown = command[:1] if name in HANDSHAKES else command  # it may hold a password
                exchange.log("command", describe(shown, "(no reply)"))
            return
        if name in _NO_STEP or (self._queued is not None and name != "EXEC"):
            exchange = None
        if exchange and not self._loses_reply:
            self._loses_reply = bool(exchange.before_step(len(exchange.steps)))
        reply, scripted = self._run(command, upstream)
        reply = as_a_replica(command, reply) if self.is_demoted else reply
        if exchange:
            step = step._replace(reply=reply.value, scripted=scripted, reply_lost=self._loses_reply)
            _log(exchange, step)
            exchange.steps.append(step)
            exchange.slowest_reply = max(exchange.slowest_reply, time.time() - began)
        if not self._loses_reply:
            self.request.sendall(reply.raw)

    def _owner(self, step: Step) -> Exchange | None:
        """A copy mostly has one request at a time. With two, each keeps its connection."""
        under_way, keys = list(self.proxy.exchanges), keys_in([step])
        kind = name_of(step.command), tuple(keys)
        if keys and not under_way:
            self.proxy.background.add(kind)
        if kind in self.proxy.background:
            return None
        if self._exchange not in under_way:
            self._exchange = under_way[-1] if under_way else None
        return self._exchange if self._exchange and self._exchange.is_wanted(step) else None

    def _run(self, command: Command, upstream: Connection) -> tuple[Reply, list[Command]]:
        """Gives the reply, and the commands that its scripts ran."""
        name, queued = name_of(command), self._queued
        fault = Fault.READONLY if self.is_demoted else self.proxy.fault
        if fault in ERROR_REPLIES and (error := refusal(fault, command, in_multi=bool(queued))):
            self._aborted = queued is not None
            if name != "EXEC":
                return Reply.error(error), []
        if reply := self._own_reply(command):
            return reply, []
        if name in ("EXEC", "DISCARD"):
            aborted, self._queued, self._aborted = self._aborted, None, False
            if aborted and name == "EXEC":
                upstream.send("DISCARD")
                return Reply.error(TRANSACTION_ABORTED), []
        elif queued is not None:
            queued.append(command)
            return upstream.send(*command), []
        elif name == "MULTI":
            self._queued = []
        elif name == "SCRIPT":
            remember_script(command)
        elif name == "HELLO":
            command, self._resp3 = command[:2], command[1:2] == [b"3"]
        if any(name_of(each) in SCRIPT_CALLS for each in [command, *(queued or [])]):
            return self.proxy.monitor.run(upstream, command)
        return upstream.send(*command), []

    def _own_reply(self, command: Command) -> Reply | None:
        name = name_of(command)
        if name in ("AUTH", "SELECT", "RESET"):  # it is signed in, and all databases are one
            return _OK
        if name in _ADMIN:
            return Reply.error(f"ERR unknown command '{name}'")
        if name == "CLUSTER":
            address = "127.0.0.1", self.proxy.port
            return topology.answer(command, resp3=self._resp3, address=address)
        return None


def _log(exchange: Exchange, step: Step) -> None:
    if step.queued and isinstance(step.reply, list):
        exchange.log("command", "MULTI ... EXEC")
        for command, reply in zip(step.queued, step.reply, strict=False):
            exchange.log("inner", describe(command, reply))
    elif step.queued:
        exchange.log("command", "MULTI ... " + describe(step.command, step.reply or "aborted"))
    else:
        exchange.log("command", describe(step.command, step.reply))
    for command in step.scripted:
        exchange.log("nested" if step.queued else "inner", command_words(command))
