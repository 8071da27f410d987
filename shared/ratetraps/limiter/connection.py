"""One open connection to Redis.

redis-py opens it: it does TCP, TLS, AUTH and SELECT, with a long timeout. From then on this module
writes to the socket and reads from it, with the request's short timeout.
"""

import selectors
import socket
import ssl
import time
from typing import Any

import hiredis
import redis
from redis.connection import DefaultParser
from redis.exceptions import AskError, ClusterDownError, MovedError

from .scripts import pack
from .urls import RedisOptions

_IDLE_SECONDS = 5  # a NAT or a firewall may forget a connection that is quiet for longer
_INCOMPLETE = object()
_CLUSTER_ERRORS = {"MOVED": MovedError, "ASK": AskError, "CLUSTERDOWN": ClusterDownError}


class Connection:
    def __init__(self, options: RedisOptions, timeout: float, certificate_name: str) -> None:
        """Connect and log in, or raise. A TLS certificate must be for `certificate_name`."""
        options = dict(options)
        self._opener = _OPENERS[options.pop("connection_class", redis.Connection)](**options)
        self._opener.certificate_name = certificate_name
        self._opener.connect()
        self._socket: socket.socket = self._opener.socket
        self._socket.settimeout(timeout)
        self._timeout, self._used_at = timeout, time.monotonic()
        self._readable = selectors.DefaultSelector()
        self._readable.register(self._socket, selectors.EVENT_READ)
        self._buffer = bytearray(65536)
        self._reader = hiredis.Reader(
            protocolError=redis.InvalidResponse, replyError=_error, notEnoughData=_INCOMPLETE
        )

    def send(self, commands: bytes) -> None:
        self._used_at = time.monotonic()
        self._socket.sendall(commands)

    def read(self) -> Any:
        """The next reply. An error reply is returned, and a failure of the connection is raised."""
        while (reply := self._reader.gets()) is _INCOMPLETE:
            try:
                size: int | None = self._socket.recv_into(self._buffer)
            except TimeoutError:
                # Under TLS or gevent, a busy process can time out although the reply is here.
                size = self._receive_without_waiting()
            if size is None:
                raise redis.TimeoutError(f"no reply in {self._timeout:g} s")
            if size == 0:
                raise redis.ConnectionError("Redis closed the connection")
            self._reader.feed(self._buffer, 0, size)  # type: ignore[arg-type]
        return reply

    def ask(self, *words: bytes) -> Any:
        self.send(pack(*words))
        return self.read()

    def is_alive(self) -> bool:
        """Find out before a charge is sent. Afterwards it is too late, since a charge that gets no
        reply may have run, and must not be sent again."""
        try:
            # Under TLS, a socket can be readable and still have no data for us.
            if self._readable.select(0) and self._receive_without_waiting() is not None:
                return False  # Redis has closed it
            if time.monotonic() - self._used_at > _IDLE_SECONDS:
                self.ask(b"PING")
        except (redis.RedisError, OSError):
            return False
        return True

    def close(self) -> None:
        self._readable.close()
        self._opener.disconnect()

    def _receive_without_waiting(self) -> int | None:
        """How many bytes had arrived: 0 if Redis has closed the connection, and None if none."""
        self._socket.settimeout(0)
        try:
            return self._socket.recv_into(self._buffer)
        except (BlockingIOError, ssl.SSLWantReadError):
            return None
        finally:
            self._socket.settimeout(self._timeout)


def _error(message: str) -> Exception:
    """redis-py's exception for an error reply. redis-py 5 leaves out those of a cluster."""
    code, _, rest = message.partition(" ")
    kind: Any = _CLUSTER_ERRORS.get(code)
    error: Exception = kind(rest) if kind else DefaultParser.parse_error(message)  # type: ignore[no-untyped-call]
    return error


# redis-py's three kinds of connection, each extended to give us its socket.


class _KeepsSocket:
    def _connect(self) -> Any:
        self.socket = super()._connect()  # type: ignore[misc]
        return self.socket


class _Tcp(_KeepsSocket, redis.Connection):
    pass


class _Unix(_KeepsSocket, redis.UnixDomainSocketConnection):
    pass


class _Tls(_KeepsSocket, redis.SSLConnection):
    certificate_name: str

    def _wrap_socket_with_ssl(self, sock: socket.socket) -> Any:
        """redis-py checks the certificate against `host`, and has no option for another name."""
        self.host = self.certificate_name  # TCP is connected by now
        return super()._wrap_socket_with_ssl(sock)  # type: ignore[no-untyped-call]


_OPENERS: dict[type, Any] = {
    redis.Connection: _Tcp,
    redis.UnixDomainSocketConnection: _Unix,
    redis.SSLConnection: _Tls,
}
