"""The processes that a user's command starts: their output, and the port that they listen on."""

import os
import re
import socket
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress

import psutil

from ratetraps.lab.errors import DoesNotLoad
from ratetraps.lab.logs import quote_log
from ratetraps.lab.redis.backends import PYTHON

Address = tuple[str, int]

START_SECONDS = 120  # the command may have to build the app first
_OTHER_PORT_SECONDS = 3  # an app may open a port for metrics before it opens PORT
KEPT_LINES, _MAX_LINE = 200, 2000
_TROUBLE = re.compile(r"error|exception|warn|fail|refused|fatal|panic", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


def telling_lines(output: Iterable[str], most: int) -> list[str]:
    """The last lines that speak of trouble, since a stack trace may follow them. If there are too
    few, the very last lines fill up."""
    lines = list(dict.fromkeys(list(output)))
    lines = [line for line in lines if not line.startswith(("File ", "raise ", "at "))]
    chosen = sorted(lines, key=lambda line: bool(_TROUBLE.search(line)))[-most:]
    return [line for line in lines if line in chosen]


class AppProcess:
    def __init__(
        self, command: str, variables: Mapping[str, str], on_line: Callable[[str], None]
    ) -> None:
        self._supervisor = subprocess.Popen(
            [*PYTHON, "ratetraps.lab.live.supervisor", command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env={**os.environ, **variables},
            start_new_session=True,  # Ctrl-C must not interrupt its clean-up
        )
        self._last_lines = deque[str](maxlen=KEPT_LINES)
        self._reader = threading.Thread(target=self._read, args=[on_line], daemon=True)
        self._reader.start()

    def wait_until_listening(self, port: int) -> Address:
        """An app that ignores `port` is found on the lowest one that its own processes opened."""
        began = quiet_until = time.monotonic()
        while (now := time.monotonic()) < began + START_SECONDS:
            others = self._listening_ports()
            quiet_until = quiet_until if others else now
            for candidate in [port, *(others if now > quiet_until + _OTHER_PORT_SECONDS else [])]:
                if address := _on_loopback(candidate):
                    return address
            if (status := self._supervisor.poll()) is not None:
                self._reader.join(1)
                raise self._failure(
                    f"the app did not start: its command ended with status {status}"
                )
            time.sleep(0.05)
        raise self._failure(f"the app did not listen on $PORT within {START_SECONDS} s")

    def stop(self) -> None:
        assert self._supervisor.stdin
        self._supervisor.stdin.close()
        self._supervisor.wait()

    def _failure(self, problem: str) -> DoesNotLoad:
        if not self._last_lines:
            return DoesNotLoad(f"{problem}. It printed nothing")
        output = quote_log(" | ".join(telling_lines(self._last_lines, 6)))
        return DoesNotLoad(f"{problem}. It printed {output}")

    def _read(self, on_line: Callable[[str], None]) -> None:
        assert self._supervisor.stdout
        with self._supervisor.stdout as output:
            while data := output.readline(_MAX_LINE):
                if line := _COLOUR.sub("", data.decode(errors="replace")).strip():
                    self._last_lines.append(line)
                    on_line(line)

    def _listening_ports(self) -> list[int]:
        ports = set[int]()
        with suppress(psutil.Error):
            for process in psutil.Process(self._supervisor.pid).children(recursive=True):
                listeners = [c for c in process.net_connections("tcp") if c.status == "LISTEN"]
                ports |= {listener.laddr.port for listener in listeners}
        return sorted(ports)


def _on_loopback(port: int) -> Address | None:
    for host in ("127.0.0.1", "::1"):
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            return host, port
    return None
