"""Sockets whose bytes travel over the channel, and whose timeouts run on the lab's clock.

With real sockets the lab could not tell a server that is waiting from one that is merely slow, and
a busy machine would set off real timeouts.
"""

import os
import selectors
import socket
import sys
from itertools import count
from typing import Any
from weakref import WeakValueDictionary

from ratetraps.host.python.channel import SECOND, channel

ADDRESS = ("127.0.0.1", 1)  # the wire's. No Redis listens there, should anything get past us
OWN_CONNECTION = (
    "opens a connection of its own, to {}. "
    "Use the `redis` argument, or build a client from the url in `connect(url)`"
)

_RealSocket = socket.socket
_numbers = count()
_connected: WeakValueDictionary[int, "WiredSocket"] = WeakValueDictionary()


class Socket(_RealSocket):
    """An ordinary socket, until it connects to the wire."""

    def connect(self, address: Any) -> None:
        if tuple(address[:2]) != ADDRESS:
            where = address if isinstance(address, str) else "{}:{}".format(*address)
            channel.quit(OWN_CONNECTION.format(where))
        if channel.refusing:
            channel.events.append(["refused"])
            raise ConnectionRefusedError("ECONNREFUSED")
        self.__class__ = WiredSocket
        assert isinstance(self, WiredSocket)
        self.plug_in()


class WiredSocket(Socket):
    def plug_in(self) -> None:
        # Clients poll the descriptor to learn of a hang-up, so it must be a live one.
        near, self._far = socket.socketpair()
        with near:
            os.dup2(near.fileno(), self.fileno())
        self._number, self._inbox, self._ended = next(_numbers), bytearray(), False
        _connected[self._number] = self
        channel.events.append(["open", self._number])

    def deliver(self, data: str | None) -> None:
        if data is None:
            self._ended = True
            self._far.close()
        else:
            self._inbox += data.encode("latin-1")

    @property
    def readable(self) -> bool:
        return bool(self._inbox) or self._ended

    def send(self, data: Any, flags: int = 0) -> int:
        channel.mark()
        channel.events.append(["send", self._number, bytes(data).decode("latin-1")])
        return len(data)

    def sendall(self, data: Any, flags: int = 0) -> None:
        self.send(data)

    def sendmsg(self, buffers: Any, *_: Any) -> int:
        return self.send(b"".join(buffers))

    def recv(self, size: int, flags: int = 0) -> bytes:
        timeout, began = self.gettimeout(), channel.monotonic
        while not self.readable:
            if timeout == 0:
                return super().recv(size, flags)  # raises the usual BlockingIOError
            left = None if timeout is None else timeout - (channel.monotonic - began) / SECOND
            if left is not None and left <= 0:
                raise TimeoutError("timed out")
            channel.wait(left)
        data = bytes(self._inbox[:size])
        if not flags & socket.MSG_PEEK:
            del self._inbox[:size]
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        data = self.recv(nbytes or len(buffer), flags)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if _connected.pop(self._number, None):
            channel.events.append(["close", self._number])
            self._far.close()
        super().close()

    def setsockopt(self, *_: Any) -> None:
        pass

    def getpeername(self) -> tuple[str, int]:
        return ADDRESS

    getsockname = getpeername


class Selector(selectors.SelectSelector):
    """Where an asyncio loop waits, for its sockets or for its next timer."""

    def select(self, timeout: float | None = None) -> list[tuple[selectors.SelectorKey, int]]:
        if timeout != 0 and not self._ready():
            channel.wait(timeout)
            if channel.order:
                sys.modules["asyncio"].get_running_loop().stop()
        return self._ready()

    def _ready(self) -> list[tuple[selectors.SelectorKey, int]]:
        keys = (
            self.get_map().get(wired.fileno()) for wired in _connected.values() if wired.readable
        )
        return [(key, selectors.EVENT_READ) for key in keys if key]


def install() -> None:
    selectors.DefaultSelector = Selector  # type: ignore[misc, assignment]
    socket.socket = Socket  # type: ignore[misc]
    channel.on_message.append(_deliver)


def _deliver(message: dict[str, Any]) -> None:
    for number, data in message["mail"]:
        if wired := _connected.get(number):
            wired.deliver(data)
