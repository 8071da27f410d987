"""Lets one test drive both Limiter and AsyncLimiter, on servers of its own."""

import asyncio
import socket
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from ratetraps.limiter import AsyncLimiter, Limiter, SlidingLog

PATIENT = 60  # a timeout that no load on the machine reaches
DAY = 86400
both = pytest.mark.parametrize("kind", [Limiter, AsyncLimiter])


class Driven:
    """An AsyncLimiter with Limiter's methods. Its loop runs only during a call."""

    def __init__(self, limiter, runner):
        self.limiter, self.run = limiter, runner.run

    def __getattr__(self, name):
        method = getattr(self.limiter, "aclose" if name == "close" else name)
        return lambda *args, **options: self.run(method(*args, **options))


@contextmanager
def opened(kind, url, *rules, **options):
    """By default it admits 3 for each user, however long the test takes."""
    limiter = kind(url, *rules or [SlidingLog(3, DAY)], **{"timeout": PATIENT, **options})
    with asyncio.Runner() as runner:
        limiter = limiter if kind is Limiter else Driven(limiter, runner)
        try:
            yield limiter
        finally:
            limiter.close()


def at_once(limiter, users, threads=8):
    """A decision for each of `users`, from many threads or from a task each."""

    async def gather():
        return await asyncio.gather(*map(limiter.limiter.hit, users))

    if isinstance(limiter, Driven):
        return limiter.run(gather())
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(limiter.hit, users))


def admitted(decisions):
    """How many were allowed, all of them by Redis."""
    decisions = list(decisions)
    assert not any(decision.without_redis for decision in decisions)
    return sum(decision.allowed for decision in decisions)


def admits(limiter, user="ana", tries=5):
    return admitted(limiter.hit(user) for _ in range(tries))


def until(happened):
    give_up = time.monotonic() + PATIENT
    while not happened():
        assert time.monotonic() < give_up, "it never happened"
        time.sleep(0.02)


@contextmanager
def socket_folder():
    """A folder whose path is short. macOS allows a unix socket 104 bytes, and pytest's own folders
    there can take them all."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Path(folder)


def flags(settings):
    """redis-server's command line for some settings."""
    return [word for name, value in settings.items() for word in (f"--{name}", str(value))]


class Network:
    """A TCP proxy in front of a local port, which can add latency and faults.

    `fault` is None, "hang up", "silence" (nothing gets through) or "no replies".
    """

    def __init__(self, target, round_trip=0):
        self._target, self._delay = target, round_trip / 2
        self._listener, self._sockets = socket.create_server(("127.0.0.1", 0)), []
        self.port, self.fault, self.connections = self._listener.getsockname()[1], None, 0
        self.url = f"redis://127.0.0.1:{self.port}"
        self._forgotten = set()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self):
        self._acceptor.start()
        return self

    def __exit__(self, *_):
        self._target = None
        socket.create_connection(("127.0.0.1", self.port)).close()  # wakes the acceptor
        self._acceptor.join()
        self.cut()
        for end in [self._listener, *self._sockets]:
            end.close()

    def cut(self):
        """Break every open connection."""
        _shut_down(*self._sockets)

    def forget(self):
        """As a NAT does: drop all that the open connections send from now on, and close none."""
        self._forgotten = set(self._sockets)

    def _accept(self):
        while True:
            self._sockets.append(client := self._listener.accept()[0])
            if self._target is None:
                return
            self.connections += 1
            self._sockets.append(server := socket.create_connection(("127.0.0.1", self._target)))
            for ends in (client, server, ["silence"]), (server, client, ["silence", "no replies"]):
                threading.Thread(target=self._forward, args=ends, daemon=True).start()

    def _forward(self, source, sink, dropping):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while (data := source.recv(65536)) and self.fault != "hang up":
                time.sleep(self._delay)
                if self.fault not in dropping and source not in self._forgotten:
                    sink.sendall(data)
        _shut_down(source, sink)


def _shut_down(*ends):
    for end in ends:
        with suppress(OSError):
            end.shutdown(socket.SHUT_RDWR)
