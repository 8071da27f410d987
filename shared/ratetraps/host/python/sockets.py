"""Sockets whose bytes travel over the channel, and whose timeouts run on the lab's clock.

With real sockets the lab could not tell a server that is waiting from one that is merely slow, and
a busy machine would set off real timeouts.
"""

import errno
import os
import socket
from itertools import count
from typing import Any, NoReturn
from weakref import WeakValueDictionary

from ratetraps.host.python import threads
from ratetraps.host.python.channel import channel
from ratetraps.protocol import ADDRESS, Data, SocketEvent

_SENTINEL_PORT = 26379
_APP_ADVICE = (
    "If that is its Redis, have the app read the URL from the variable that --redis-env names. "
    "If not, pick a --path that does without it"
)
_numbers = count()
connected: WeakValueDictionary[int, "SimulatedSocket"] = WeakValueDictionary()


def forbid_connection(address: Any) -> NoReturn:
    where = "{}:{}".format(*address) if isinstance(address, tuple) else os.fsdecode(address)
    advice = "Use the `redis` argument, or build a client from the url in `connect(url)`"
    if where.endswith(f":{_SENTINEL_PORT}"):
        advice = "The lab has no Sentinel. Build a plain client from the url in `connect(url)`"
    if channel.is_app:
        advice = _APP_ADVICE
    channel.quit(f"opens a connection of its own, to {where}. {advice}")


class Socket(socket.socket):
    """An ordinary socket, until it connects to the lab's Redis."""

    def __init__(
        self, family: int = -1, type: int = -1, proto: int = -1, fileno: int | None = None
    ) -> None:
        # The sandbox refuses a datagram socket. But to make one is harmless, as a StatsD client
        # does at import. So it gets a stream socket, and the guards stop it when it sends.
        if type == socket.SOCK_DGRAM and fileno is None:
            type, proto = socket.SOCK_STREAM, 0
        super().__init__(family, type, proto, fileno)

    def connect(self, address: Any) -> None:
        if tuple(address[:2]) != ADDRESS:
            forbid_connection(address)
        self.__class__ = SimulatedSocket
        assert isinstance(self, SimulatedSocket)
        self.open()

    def bind(self, address: Any) -> None:
        """Do nothing. urllib3 binds a socket only to test for IPv6, and `listen` stops a server."""

    def listen(self, *_: Any) -> None:
        channel.quit("listens on a port, which the lab cannot control. Call the limiter directly")


class SimulatedSocket(Socket):
    def open(self) -> None:
        # Clients poll the descriptor to learn that Redis has closed it, so it must be a live one.
        near, self._far = socket.socketpair()
        with near:
            os.dup2(near.fileno(), self.fileno())
        self._number, self._received = next(_numbers), bytearray()
        self.connecting, self._refused, self._ended = True, False, False
        connected[self._number] = self
        channel.outbox.append({"type": "open", "call": threads.call_id(), "socket": self._number})
        if self.gettimeout() == 0:
            raise BlockingIOError(errno.EINPROGRESS, "in progress")
        if not threads.block(lambda: not self.connecting, self.gettimeout()):
            raise TimeoutError("timed out")
        if self._refused:
            raise ConnectionRefusedError("ECONNREFUSED")

    def handle(self, message: SocketEvent | Data) -> None:
        self.connecting = False
        if message["type"] == "data":
            self._received += message["data"].encode("latin-1")
        elif message["type"] != "opened":
            self._refused, self._ended = message["type"] == "refused", True
            self._far.close()

    def readable(self) -> bool:
        return bool(self._received) or self._ended

    def send(self, data: Any, flags: int = 0) -> int:
        text = bytes(data).decode("latin-1")
        channel.outbox.append(
            {"type": "send", "call": threads.call_id(), "socket": self._number, "data": text}
        )
        return len(data)

    def sendall(self, data: Any, flags: int = 0) -> None:
        self.send(data)

    def sendmsg(self, buffers: Any, *_: Any) -> int:
        return self.send(b"".join(buffers))

    def recv(self, size: int, flags: int = 0) -> bytes:
        if not self.readable():
            if self.gettimeout() == 0:
                return super().recv(size, flags)  # raises the usual BlockingIOError
            if not threads.block(self.readable, self.gettimeout()):
                raise TimeoutError("timed out")
        data = bytes(self._received[:size])
        if not flags & socket.MSG_PEEK:
            del self._received[:size]
        return data

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        data = self.recv(nbytes or len(buffer), flags)
        buffer[: len(data)] = data
        return len(data)

    def close(self) -> None:
        if connected.pop(self._number, None):
            self._ended = True  # for a thread that is reading it
            self._far.close()
            channel.outbox.append(
                {"type": "close", "call": threads.call_id(), "socket": self._number}
            )
        super().close()

    def getsockopt(self, level: int, option: int, *size: Any) -> Any:
        if (level, option) == (socket.SOL_SOCKET, socket.SO_ERROR):  # how asyncio learns of it
            return errno.ECONNREFUSED if self._refused else 0
        return super().getsockopt(level, option, *size)

    def setsockopt(self, *_: Any) -> None:
        pass

    def getpeername(self) -> tuple[str, int]:
        return ADDRESS

    getsockname = getpeername


def install() -> None:
    socket.socket = Socket  # type: ignore[misc]
    channel.handlers |= dict.fromkeys(["opened", "refused", "data", "closed"], _deliver)


def _deliver(message: SocketEvent | Data) -> None:
    if simulated := connected.get(message["socket"]):
        simulated.handle(message)
