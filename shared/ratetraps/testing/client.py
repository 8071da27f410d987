"""A redis-py client for the test itself, to seed keys and to read them."""

import socket
import threading
from contextlib import closing, suppress
from typing import Any

import hiredis
import redis

from ratetraps.lab import CannotJudge, Lab
from ratetraps.lab.redis.resp import Reply
from ratetraps.lab.redis.upstream import Upstream


class _Client(redis.Redis):
    def __repr__(self) -> str:
        """pytest prints this when an assertion fails, and redis-py's own is very long."""
        return "redis"


def client_of(lab: Lab) -> redis.Redis:
    """Its socket leads to a thread of this process, which runs each command on the lab's clock."""

    class LabConnection(redis.Connection):
        def _connect(self) -> Any:
            ours, theirs = socket.socketpair()
            threading.Thread(target=_serve, args=[lab, ours], daemon=True).start()
            return theirs

    return _Client(connection_pool=redis.ConnectionPool(connection_class=LabConnection))


def _serve(lab: Lab, connection: socket.socket) -> None:
    reader = hiredis.Reader()
    with connection, closing(Upstream(lab.store)) as upstream, suppress(OSError):
        while data := connection.recv(65536):
            reader.feed(data)
            while command := reader.gets():
                try:
                    reply = lab.run_command(upstream, command)
                except CannotJudge as error:
                    reply = Reply.error(f"ERR {error}")
                connection.sendall(reply.raw)
