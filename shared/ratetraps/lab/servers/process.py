"""The process that one server runs in, and the lab's limits on its real time and its memory."""

import contextlib
import os
import select
import socket
import time
from collections.abc import Callable

from ratetraps.lab.errors import Runaway
from ratetraps.protocol import Report, Turn, from_line, to_line

MAX_MEMORY = 1_000_000_000  # resident bytes
_MEMORY_CHECK_SECONDS = 0.02  # a process can fill about 100 MB in this time
_SILENCE_SECONDS = 30  # real ones; a process's own watchdogs fire long before


class Process:
    """Runs only between a turn from the lab and its own report, each one line of JSON."""

    def __init__(
        self,
        channel: socket.socket,
        pid: int,
        kill: Callable[[], None],
        last_error: Callable[[], str] = lambda: "",
    ) -> None:
        channel.settimeout(_SILENCE_SECONDS)
        self.running = True
        self._channel, self._pid, self._kill, self._last_error = channel, pid, kill, last_error
        self._readable = select.poll()
        self._readable.register(channel, select.POLLIN)
        self._unchecked_seconds = 0.0  # for how long it has run since its memory was checked

    def exchange(self, turn: Turn) -> Report:
        try:
            self._channel.sendall(to_line(turn))
            line = self._read_line()
        except TimeoutError:
            self.kill()
            raise Runaway(f"the server was silent for {_SILENCE_SECONDS} s") from None
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            cause = self._last_error() or "an exit, a crash or an endless computation"
            self.kill()
            raise Runaway(f"the server's process died: {cause}")
        report: Report = from_line(line)
        return report

    def kill(self) -> None:
        if self.running:
            self.running = False
            with contextlib.suppress(ProcessLookupError):
                self._kill()
            self._channel.close()

    def _read_line(self) -> bytes:
        """Nothing follows a report, since the process then waits for its next turn."""
        line = b""
        while not line.endswith(b"\n"):
            self._wait_for_output()
            if not (more := os.read(self._channel.fileno(), 65536)):
                break
            line += more
        return line

    def _wait_for_output(self) -> None:
        deadline = time.monotonic() + _SILENCE_SECONDS
        while (began := time.monotonic()) < deadline:
            has_output = self._readable.poll(_MEMORY_CHECK_SECONDS * 1000)
            self._unchecked_seconds += time.monotonic() - began
            if self._unchecked_seconds >= _MEMORY_CHECK_SECONDS:
                self._check_memory()
            if has_output:
                return
        raise TimeoutError

    def _check_memory(self) -> None:
        """The lab looks from outside, since `ulimit` would also count memory that is only reserved.
        It would also raise an error in the server, which a limiter that fails open would hide."""
        import psutil  # slow to import, and a short check never gets here

        self._unchecked_seconds = 0
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(self._pid).memory_info().rss > MAX_MEMORY:
                self.kill()
                raise Runaway(f"the server used more than {MAX_MEMORY / 1e9:g} GB of memory")
