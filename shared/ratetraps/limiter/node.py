"""One Redis: the one connection to it, and its circuit breaker.

redis-py's pools are not used, because they connect in the caller's thread. A request's deadline
would cut every slow handshake short, and after a failure all threads would reconnect at once.
"""

import threading
import time
from typing import Any

import redis

from .connection import Endpoint
from .logs import describe

MAX_PAUSE = 1.0  # seconds for which a failing Redis is left alone


class NotSent(Exception):
    """Stands for the reply to a command that never left this process."""


class Node:
    def __init__(self, endpoint: Endpoint, timeout: float) -> None:
        self.endpoint, self._timeout = endpoint, timeout
        self.lock = threading.Lock()
        self.failing_since: float | None = None
        self._connection: Any = None
        self._connecting: threading.Thread | None = None
        self._connect_deadline = self._paused_until = 0.0
        self._cause = "still connecting"

    def send(self, commands: bytes, count: int) -> list[Any]:
        """Send `count` packed commands, once. An error is returned in place of a reply."""
        replies: list[Any] = []
        with self.lock:
            if self.failing_since is not None and time.monotonic() < self._paused_until:
                return [NotSent(self._cause)] * count
            if not (connection := self._usable_connection() or self._wait_for_connection()):
                self._pause()
                return [NotSent(self._cause)] * count
            try:
                connection.send_packed_command([commands], check_health=False)
                while len(replies) < count:
                    replies.append(_read(connection))
                self.failing_since = None
            except (redis.RedisError, OSError) as error:
                self._cause = describe(error)
                self._pause()
                return replies + [error] * (count - len(replies))
            finally:
                if len(replies) < count:  # a late reply must not go to the next caller
                    self._disconnect()
        return replies

    def connect(self) -> None:
        """Wait for a new connection, however long the handshake takes, or raise."""
        self._connection, self._paused_until = self.endpoint.connect(), 0

    def close(self) -> None:
        with self.lock:
            self._disconnect()

    def _usable_connection(self) -> Any:
        """Redis may have closed it meanwhile. After sending, it would be too late to find out."""
        try:
            if self._connection and self._connection.can_read():
                self._disconnect()
        except (redis.RedisError, OSError):
            self._disconnect()
        return self._connection

    def _wait_for_connection(self) -> Any:
        """A thread connects, and goes on when the request has stopped waiting for it."""
        if not (self._connecting and self._connecting.is_alive()):
            self._connect_deadline = time.monotonic() + 2 * self._timeout
            self._connecting = threading.Thread(target=self._try_to_connect, daemon=True)
            self._connecting.start()
        self._connecting.join(max(0, self._connect_deadline - time.monotonic()))
        return self._connection

    def _try_to_connect(self) -> None:
        try:
            self.connect()
            self._cause = "still connecting"
        except Exception as error:  # a credential provider can raise anything
            self._cause = describe(error)

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.disconnect()

    def _pause(self) -> None:
        """Leave Redis alone for as long as it has been failing so far. One failure therefore
        causes no pause, however many requests met it, and a short outage causes a short one."""
        now = time.monotonic()
        if self.failing_since is None:
            self.failing_since = now
        self._paused_until = now + min(now - self.failing_since, MAX_PAUSE)


def _read(connection: Any) -> Any:
    """An error reply is no failure of the node: one user's bad key must not pause everyone's limit.
    READONLY is, since a new connection may reach the new primary."""
    try:
        return connection.read_response(disconnect_on_error=False)
    except redis.ReadOnlyError:
        raise
    except redis.ResponseError as error:
        return error
    except redis.TimeoutError:
        if not connection.can_read():
            raise
        return _read(connection)  # the reply is here, so it was this process that was slow
