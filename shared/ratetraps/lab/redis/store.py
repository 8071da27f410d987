"""The lab's own connection to Redis: it runs the backend, empties it, and looks at the keys."""

import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.redis.backends import Backend
from ratetraps.lab.redis.resp import Command, Connection, Endpoint

_DELETE_EXPIRED = b"""
local gone = {}
for _, key in ipairs(redis.call('KEYS', '*')) do
  local deadline = redis.call('PEXPIRETIME', key)
  if deadline >= 0 and deadline < tonumber(ARGV[1]) then
    redis.call('DEL', key)
    gone[#gone + 1] = {deadline, key}
  end
end
"""
_READ_WHOLE: dict[bytes, tuple[str, ...]] = {
    b"string": ("GET",),
    b"hash": ("HGETALL",),
    b"list": ("LRANGE", "0", "-1"),
    b"set": ("SMEMBERS",),
    b"zset": ("ZRANGE", "0", "-1", "WITHSCORES"),
    b"stream": ("XRANGE", "-", "+"),
}
_PREVIEW_WORDS = 8
_PUT_ASIDE = "ratetraps:aside"


class Key(NamedTuple):
    name: bytes
    deadline: int | None  # the last millisecond of its life
    content: list[bytes]

    @property
    def size(self) -> int:
        return len(self.name) + sum(map(len, self.content))


class Preview(NamedTuple):
    """A key with only the start of its content."""

    key: Key
    kind: str  # as TYPE says it
    more: int  # how many more words its content has


class Store:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend
        self.has_functions = False
        self.is_valkey = False
        self._running = ExitStack()
        self._connection: Connection | None = None
        self._endpoint: Endpoint
        self._lock = threading.Lock()
        self._expired_before = 0  # a millisecond, or 0 if all expired keys have been deleted

    def connect(self) -> Connection:
        return Connection(self._endpoint)

    def reset(self) -> None:
        """Leave an empty Redis with no scripts, starting one if the last is gone."""
        if self._connection:
            try:
                self._ask("FLUSHALL")
                self.forget_scripts()
                if self.has_functions:
                    self._ask("FUNCTION", "FLUSH")
                    self.has_functions = False
                return
            except CannotJudge:
                self.stop()
        self._endpoint = self._running.enter_context(self.backend.start())
        self._connection = self.connect()
        self._running.callback(self._connection.close)
        # Only Valkey's Lua has `server`. The program's name may be redis-server all the same.
        self.is_valkey = self._connection.send("EVAL", "return type(server)", 0).value == b"table"

    def stop(self) -> None:
        self._connection = None
        self._running.close()

    def names(self) -> list[bytes]:
        return sorted(self._ask("KEYS", "*"))

    def keys(self) -> list[Key]:
        return [self._read(name, self._ask("TYPE", name)) for name in self.names()]

    def preview(self, name: bytes) -> Preview:
        key = self._read(name, kind := self._ask("TYPE", name))
        # Redis gives a set's members in an order that changes from run to run.
        content = sorted(key.content) if kind == b"set" else key.content
        start = content[:_PREVIEW_WORDS]
        return Preview(key._replace(content=start), kind.decode(), len(content) - len(start))

    def _read(self, name: bytes, kind: bytes) -> Key:
        verb, *arguments = _READ_WHOLE.get(kind, ("DUMP",))
        deadline = self._ask("PEXPIRETIME", name)
        content = _flatten(self._ask(verb, name, *arguments))
        return Key(name, deadline if deadline >= 0 else None, content)

    def delete(self, name: bytes) -> None:
        self._ask("DEL", name)

    @contextmanager
    def without(self, name: bytes) -> Iterator[None]:
        """The key is missing during this block, and is then put back as it was."""
        self._send("RENAME", name, _PUT_ASIDE)
        yield
        self._send("RENAME", _PUT_ASIDE, name)

    def seconds_left(self, name: bytes) -> float | None:
        """By Redis's real clock. Infinite for a key with no TTL, and None for a missing one."""
        milliseconds = self._ask("PTTL", name)
        return {-2: None, -1: math.inf}.get(milliseconds, milliseconds / 1000)

    def add_unrelated_keys(self) -> None:
        """Enough for clock.lua to treat Redis as crowded."""
        self._ask("MSET", *(word for n in range(200) for word in (f"session:{n}", "data")))

    def expire_before(self, millisecond: int) -> None:
        """Keys with an earlier deadline will be deleted, just before Redis is next used."""
        self._expired_before = millisecond

    def delete_expired(self) -> list[tuple[int, bytes]]:
        """Delete them now. Gives each one's deadline and name, the earliest first."""
        deletion = self.take_deletion(ending=b"return gone")
        return sorted(map(tuple, self._ask(*deletion))) if deletion else []

    def take_deletion(self, ending: bytes = b"return 0") -> Command | None:
        """The command that deletes them, if one is needed. The caller must send it. To send it
        together with another command saves a round trip."""
        millisecond, self._expired_before = self._expired_before, 0
        script = _DELETE_EXPIRED + ending
        return [b"EVAL", script, b"0", b"%d" % millisecond] if millisecond else None

    def forget_scripts(self) -> None:
        self._ask("SCRIPT", "FLUSH")

    def _send(self, *command: bytes | str | int) -> Any:
        if not self._connection:
            raise CannotJudge("the lab's Redis has stopped")
        with self._lock:  # a live audit has several threads
            return self._connection.send(*command, after=self.take_deletion()).value

    def _ask(self, *command: bytes | str | int) -> Any:
        value = self._send(*command)
        if isinstance(value, Exception):
            raise CannotJudge(f"Redis refused the lab's own command: {value}")
        return value


def _flatten(value: Any) -> list[bytes]:
    if isinstance(value, list):
        return [part for item in value for part in _flatten(item)]
    return [value]
