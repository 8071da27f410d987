"""One Redis: the one connection to it, and its circuit breaker.

redis-py's pools are not used, because they connect in the caller's thread. A request's deadline
would cut every slow handshake short, and after a failure all threads would reconnect at once.
"""

import threading
import time
from typing import Any

import redis

from .connection import Connection
from .endpoint import Endpoint
from .logs import describe

MAX_PAUSE = 1.0  # seconds for which a failing Redis is left alone
_SLICES = 20  # the wait for a connection is made of this many short waits
_MAX_LATE_SLICES = 200
# Most error replies are no failure of the node: one user's bad key must not pause everyone's limit.
# These are, as after READONLY, LOADING or NOAUTH. A new connection may reach a new primary.
_NODE_ERRORS = redis.ReadOnlyError, redis.ConnectionError


class NotSent(Exception):
    """Stands for the reply to a command that never left this process."""


class Node:
    def __init__(self, endpoint: Endpoint) -> None:
        self.endpoint = endpoint
        self.lock = threading.Lock()
        self.failing_since: float | None = None
        self._connection: Connection | None = None
        self._connecting: threading.Thread | None = None
        self._wait_left = self._paused_until = 0.0
        self._cause = "still connecting"

    def send(self, commands: bytes, count: int) -> list[Any]:
        """Send `count` packed commands, once. An error is returned in place of a reply."""
        replies: list[Any] = []
        with self.lock:
            if self.failing_since is not None and time.monotonic() < self._paused_until:
                return [NotSent(self._cause)] * count
            if self._connection and (self.endpoint.has_moved() or not self._connection.is_alive()):
                self._disconnect()
            if not (connection := self._connection or self._wait_for_connection()):
                self._pause()
                return [NotSent(self._cause)] * count
            try:
                connection.send(commands)
                while len(replies) < count:
                    reply = connection.read()
                    if isinstance(reply, _NODE_ERRORS):
                        raise reply
                    replies.append(reply)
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
        self.endpoint.close()

    def _wait_for_connection(self) -> Connection | None:
        """A thread connects, and goes on when the request has stopped waiting for it.

        The wait is twice the timeout, in short slices. A slice that ends late shows that this
        process is busy, and then the connecting thread gets little time too. That is not Redis's
        fault, so the slice does not count, unless Redis has already failed.
        """
        whole_wait = 2 * self.endpoint.timeout
        if not (self._connecting and self._connecting.is_alive()):
            self._wait_left = whole_wait
            self._connecting = threading.Thread(target=self._try_to_connect, daemon=True)
            self._connecting.start()
        one_slice, late_slices = whole_wait / _SLICES, 0
        may_be_late = _MAX_LATE_SLICES if self.failing_since is None else 0
        while self._connecting.is_alive() and self._wait_left > 0:
            began = time.monotonic()
            self._connecting.join(one_slice)
            waited = max(one_slice, time.monotonic() - began)
            if waited > 2 * one_slice and late_slices < may_be_late:
                late_slices += 1
            else:
                self._wait_left -= waited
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
            connection.close()

    def _pause(self) -> None:
        """Leave Redis alone for as long as it has been failing so far. One failure therefore
        causes no pause, however many requests met it, and a short outage causes a short one."""
        now = time.monotonic()
        if self.failing_since is None:
            self.failing_since = now
        self._paused_until = now + min(now - self.failing_since, MAX_PAUSE)
