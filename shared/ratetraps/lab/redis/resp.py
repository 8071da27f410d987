"""A bare connection to Redis that keeps each reply's bytes, so the proxy can pass them on."""

import socket
import struct
from typing import Any, NamedTuple

import hiredis

from ratetraps.lab.errors import CannotJudge, Runaway

Command = list[bytes]
TIMEOUT = 4  # real seconds; only an endless script keeps Redis silent for so long
_INCOMPLETE = object()


class Reply(NamedTuple):
    raw: bytes
    value: Any

    @classmethod
    def parse(cls, raw: bytes) -> "Reply":
        reader = hiredis.Reader()
        reader.feed(raw)
        return cls(raw, reader.gets())

    @classmethod
    def error(cls, message: str) -> "Reply":
        return cls.parse(f"-{message}\r\n".encode())


def name_of(command: Command) -> str:
    return command[0].decode("latin-1").upper()


class Endpoint(NamedTuple):
    """How to reach the lab's Redis, which is always on 127.0.0.1."""

    port: int
    password: str


class Connection:
    def __init__(self, endpoint: Endpoint) -> None:
        self._socket = socket.socket()
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        # Close with a reset: thousands of connections in TIME_WAIT would use up the ports.
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        self._socket.settimeout(TIMEOUT)
        self._reader = hiredis.Reader(notEnoughData=_INCOMPLETE)
        if self._socket.connect_ex(("127.0.0.1", endpoint.port)):
            self.close()
            raise CannotJudge("the lab's Redis has stopped")
        # If the password is refused, another program has taken the port. It gets no command.
        if self.send("AUTH", endpoint.password).value != b"OK":
            self.close()
            raise CannotJudge("the lab's Redis has stopped")

    def send(self, *command: bytes | str | int, after: Command | None = None) -> Reply:
        """`after` is another command, which runs first. Its reply must be one line."""
        self.write(*command, after=after)
        if not after:
            return self.read()
        first, second = self.read(), self.read()
        if isinstance(first.value, Exception):
            raise CannotJudge(f"Redis refused the lab's own command: {first.value}")
        return Reply((first.raw + second.raw).partition(b"\r\n")[2], second.value)

    def write(self, *command: bytes | str | int, after: Command | None = None) -> None:
        commands = [tuple(after), command] if after else [command]
        try:
            self._socket.sendall(b"".join(map(hiredis.pack_command, commands)))  # type: ignore[arg-type]
        except OSError:
            raise CannotJudge("the lab's Redis has stopped") from None

    def read(self) -> Reply:
        """Its `raw` has all the bytes that arrived, which may hold later replies too."""
        raw = b""
        try:
            while (value := self._reader.gets()) is _INCOMPLETE:
                if not (chunk := self._socket.recv(65536)):
                    raise ConnectionError
                self._reader.feed(chunk)
                raw += chunk
        except TimeoutError:
            raise Runaway(f"Redis was busy for {TIMEOUT} s: an endless Lua loop?") from None
        except OSError:
            raise CannotJudge("the lab's Redis has stopped") from None
        return Reply(raw, value)

    def allow_blocking(self) -> None:
        """For commands such as BLPOP, whose reply may rightly take any time."""
        self._socket.settimeout(None)

    def close(self) -> None:
        self._socket.close()
