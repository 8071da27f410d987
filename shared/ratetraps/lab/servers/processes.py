"""The processes that servers run in. ../host is the code inside them.

Importing redis-py takes far longer than a scene, so one warm process forks the others. Between
scenes a process runs its file afresh. It is replaced instead when state could have survived that:
when it was stopped mid-request, or has imported more than redis-py and the standard library, or
runs an event loop. Node cannot fork, so its processes start cold and are used again.
"""

import contextlib
import json
import os
import shutil
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ratetraps.lab.errors import CannotJudge, Runaway
from ratetraps.lab.redis.backends import PYTHON
from ratetraps.lab.supervised import SupervisedProcess

Message = dict[str, Any]
MOST_BYTES = 1_000_000
_BACKSTOP = 30  # real seconds; a process's own watchdogs fire long before
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "TZ": "UTC"}
_NODE_SUFFIXES = {".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}
_NODE_HOST = Path(__file__).parents[2] / "host/node/main.cjs"


@dataclass(frozen=True)
class Program:
    """A file as it was when read, so that a save in mid-run cannot mix two versions."""

    path: Path
    source: bytes = field(repr=False)

    @classmethod
    def read(cls, path: str | Path) -> "Program":
        try:
            with Path(path).open("rb") as file:
                source = file.read(MOST_BYTES + 1)
        except OSError as error:
            raise CannotJudge(f"cannot read {path}: {error.strerror}") from None
        if len(source) > MOST_BYTES:
            raise CannotJudge(f"{path} is larger than the limit of {MOST_BYTES:,} bytes")
        return cls(Path(path).absolute(), source)


class Process:
    """Runs only between a message from the lab and its own report, each one line of JSON."""

    def __init__(self, channel: socket.socket, kill: Callable[[], None] | None = None) -> None:
        channel.settimeout(_BACKSTOP)
        self._channel, self._reports, self._kill = channel, channel.makefile("rb"), kill

    def exchange(self, message: Message) -> Message:
        try:
            self._channel.sendall(json.dumps(message).encode() + b"\n")
            line = self._reports.readline()
        except TimeoutError:
            raise Runaway(f"the server was silent for {_BACKSTOP} s") from None
        except OSError:
            line = b""
        if not line.endswith(b"\n"):
            raise Runaway("the server's process died: an exit, a crash or an endless computation")
        report: Message = json.loads(line)
        if pid := report.get("pid"):
            self._kill = lambda: os.kill(pid, signal.SIGKILL)
        return report

    def kill(self) -> None:
        if self._kill:
            with contextlib.suppress(ProcessLookupError):
                self._kill()
        self._reports.close()
        self._channel.close()


def _start_parent() -> SupervisedProcess:
    return SupervisedProcess([*PYTHON, "ratetraps.host.python"], _ENVIRONMENT)


def _start_node() -> Process:
    if not (node := shutil.which("node")):
        raise CannotJudge(
            "this file needs Node.js 20.6 or later: `brew install node`, `apt install nodejs npm`, "
            "or see https://nodejs.org"
        )
    running = SupervisedProcess([node, "--no-warnings", str(_NODE_HOST)], _ENVIRONMENT)
    return Process(running.socket, running.stop)


class Processes:
    def __init__(self) -> None:
        self._parent, self._preloaded = _start_parent(), False
        self._program: Program | None = None
        self._idle: list[Process] = []

    def take(self, program: Program) -> Process:
        if program != self._program:
            self._retire()
            self._program = program
            if self._preloaded:  # another file's packages are no part of this one
                self._parent.stop()
                self._parent, self._preloaded = _start_parent(), False
        if self._idle:
            return self._idle.pop()
        if program.path.suffix in _NODE_SUFFIXES:
            return _start_node()
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                socket.send_fds(self._parent.socket, [b"f"], [theirs.fileno()])
            except OSError:
                ours.close()
                raise CannotJudge("the lab cannot start server processes") from None
        return Process(ours)

    def give_back(self, program: Program, process: Process) -> None:
        if program == self._program:
            self._idle.append(process)
        else:
            process.kill()

    def preload(self, modules: list[str]) -> None:
        """Import installed packages once, for every later fork."""
        self._preloaded = True
        self._parent.socket.sendall(b"i" + json.dumps(modules).encode() + b"\n")

    def stop(self) -> None:
        self._retire()
        self._parent.stop()

    def _retire(self) -> None:
        while self._idle:
            self._idle.pop().kill()
