"""The Redis side of one proxied connection: runs a server's commands on the lab's clock."""

from collections import defaultdict
from typing import Any

from ratetraps.lab.errors import Runaway
from ratetraps.lab.redis import topology, unsupported
from ratetraps.lab.redis.resp import Command, Connection, Reply
from ratetraps.lab.redis.rewrite import CALL_LOG, restore, rewrite, sha_of
from ratetraps.lab.redis.store import Store

HANDSHAKES = {"HELLO", "AUTH", "CLIENT", "SELECT", "PING", "INFO", "COMMAND", "CLUSTER"}
_CALLS_TO_LOG = 200  # in one script
_POP_LOG = "local log = redis.call('LRANGE', KEYS[1], 0, -1) redis.call('DEL', KEYS[1]) return log"
_OK = Reply.parse(b"+OK\r\n")
_NOT_OFFERED = Reply.error("ERR unknown subcommand. Try CLIENT HELP.")


class Upstream:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._open: Connection | None = None
        self._resp3 = self._in_multi = False

    @property
    def _connection(self) -> Connection:
        """Made when it is first needed, which in a stall is never."""
        self._open = self._open or self._store.connect()
        return self._open

    def run(self, name: str, command: Command, now: int, seed: int, *, log: bool) -> Reply:
        """`seed` seeds a script's random numbers and, with `log`, labels its calls."""
        if name == "CLIENT" and command[1:2] in ([b"SETINFO"], [b"MAINT_NOTIFICATIONS"]):
            return _NOT_OFFERED  # as by Redis 7.0. It spares every new connection three round trips
        # The connection is signed in already, so the server may give any password, or none.
        if name == "AUTH":
            return _OK
        if name == "HELLO":
            command = command[:2]
            self._resp3 = command[1:] == [b"3"]
        if name == "CLUSTER" and (nodes := topology.answer(command, resp3=self._resp3)):
            return nodes
        self._store.has_functions |= name == "FUNCTION"
        if self._in_multi:  # on this connection, the deletion would join the transaction
            self._store.delete_expired()
        self._in_multi = name == "MULTI" or (self._in_multi and name not in ("EXEC", "DISCARD"))
        try:
            calls_to_log = _CALLS_TO_LOG if log else 0
            reply = self._send(rewrite(command, now, seed, calls_to_log, self._store.is_valkey))
        except Runaway:
            self._store.stop()  # a script that has written cannot be killed, so Redis must go
            raise
        if name in ("SCRIPT", "EXEC") or isinstance(reply.value, Exception):
            reply = Reply.parse(restore(reply.raw))
            if name not in HANDSHAKES:
                text = reply.raw.decode("latin-1")
                unsupported.check_error(command, text, self._store.backend.name)
        return reply

    def _send(self, command: Command) -> Reply:
        """clock.lua makes every script long, so try its SHA first, unless MULTI would queue it."""
        send, take_deletion = self._connection.send, self._store.take_deletion
        if command[0] == b"EVAL" and command[2:] and not self._in_multi:
            reply = send(b"EVALSHA", sha_of(command[1]), *command[2:], after=take_deletion())
            if not reply.raw.startswith(b"-NOSCRIPT"):
                return reply
        return send(*command, after=take_deletion())

    def discard(self) -> None:
        self._in_multi = False
        self._connection.send("DISCARD")

    def script_calls(self) -> dict[int, list[tuple[Command, Any]]]:
        """Take the calls that scripts have logged, each with its reply, by the script's seed."""
        calls = defaultdict(list)
        items = iter(self._connection.send("EVAL", _POP_LOG, 1, CALL_LOG).value)
        for seed in items:
            *command, reply = (next(items) for _ in range(int(next(items)) + 1))
            calls[int(seed)].append((command or [b""], reply))
        return calls

    def close(self) -> None:
        if self._open:
            self._open.close()
