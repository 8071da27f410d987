"""The processes that servers run in. The code inside them is in ratetraps/host.

Importing redis-py takes far longer than a run, so one process imports it and forks the others.
Between runs, a process loads its file afresh. It is replaced instead when state could have survived
that: when it was stopped in mid-request, has imported more than redis-py and the standard library,
or has a thread or an event loop left. Node cannot fork and is slow to start, so its processes are
used again even after a server's death: a promise whose sockets and timers are gone never resumes.
"""

import json
import os
import re
import signal
import socket
from dataclasses import dataclass, field
from importlib.util import decode_source
from pathlib import Path

from ratetraps.lab.core import move_to_this_core
from ratetraps.lab.errors import CannotJudge
from ratetraps.lab.redis.backends import PYTHON
from ratetraps.lab.servers.node import node_command, packages_folder
from ratetraps.lab.servers.process import Process
from ratetraps.lab.supervised import SupervisedProcess
from ratetraps.protocol import ADDRESS, App

MAX_BYTES = 1_000_000
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "TZ": "UTC"}
_NODE_SUFFIXES = {".js", ".mjs", ".cjs", ".ts", ".mts", ".cts"}
_NODE_HOST = Path(__file__).parents[2] / "host/node/main.cjs"


def is_node(path: Path) -> bool:
    return path.suffix in _NODE_SUFFIXES


@dataclass(frozen=True)
class Program:
    """A file as it was when read, so that a save in mid-run cannot mix two versions."""

    path: Path
    source: bytes = field(repr=False)
    entry_points: tuple[str, ...] = ()  # the functions that the lab is going to call
    app: App | None = field(default=None, hash=False)  # if the file is a web app's module

    @property
    def is_node(self) -> bool:
        return is_node(self.path)

    def lines(self) -> list[str]:
        """The text, decoded and split as its language does, so that line numbers agree."""
        if self.is_node:
            text = self.source.decode("utf-8-sig", errors="replace")
            return re.split("\r\n|[\r\n\u2028\u2029]", text.rstrip())
        try:
            text = decode_source(self.source)
        except (SyntaxError, UnicodeError):  # Python lets a comment have bytes that are not text
            text = self.source.decode("utf-8-sig", errors="replace")
        return re.split("\r\n|[\r\n]", text.rstrip())

    @classmethod
    def read(cls, path: str | Path, *entry_points: str) -> "Program":
        try:
            with Path(path).open("rb") as file:
                source = file.read(MAX_BYTES + 1)
        except OSError as error:
            raise CannotJudge(f"cannot read {path}: {error.strerror}") from None
        if len(source) > MAX_BYTES:
            raise CannotJudge(f"{path} is larger than the limit of {MAX_BYTES:,} bytes")
        return cls(Path(path).absolute(), source, entry_points)


class ForkServer:
    """The process that forks Python servers. Its side is in host/python/__main__.py."""

    def __init__(self, app: App | None = None) -> None:
        # A package that is preloaded for an app must not see the user's own Redis either.
        redis = {app["redis_env"]: "redis://{}:{}".format(*ADDRESS)} if app else {}
        self._process = SupervisedProcess([*PYTHON, "ratetraps.host.python"], _ENVIRONMENT | redis)
        self.has_preloaded = False

    def fork(self) -> Process:
        ours, theirs = socket.socketpair()
        # macOS may discard a socket that is held only by a message in flight. So we keep `theirs`
        # open until the answer shows that the child has it.
        with theirs, self._process.socket.makefile("rb") as answers:
            try:
                move_to_this_core(self._process.pid)
                socket.send_fds(self._process.socket, [b"f"], [theirs.fileno()])
                pid = int(answers.readline())
            except (OSError, ValueError):
                ours.close()
                cause = self._process.last_error() or "the process that forks them was killed"
                raise CannotJudge(f"the lab cannot start server processes: {cause}") from None
        return Process(ours, pid, lambda: os.kill(pid, signal.SIGKILL))

    def preload(self, modules: list[str]) -> None:
        """Import installed packages once, for every later fork."""
        self.has_preloaded = True
        self._process.socket.sendall(b"i" + json.dumps(modules).encode() + b"\n")

    def stop(self) -> None:
        self._process.stop()


def start_node(file: Path) -> Process:
    # Node itself applies NODE_PATH to `require`, and the host applies it to `import`.
    paths = filter(None, [packages_folder(file), os.environ.get("NODE_PATH")])
    environment = _ENVIRONMENT | {"NODE_PATH": os.pathsep.join(map(str, paths))}
    environment["TSX_DISABLE_CACHE"] = "1"  # a server may write no file
    node = [node_command(), "--no-warnings", str(_NODE_HOST)]
    running = SupervisedProcess([*PYTHON, "ratetraps.host.sandbox", *node], environment)
    return Process(running.socket, running.pid, running.stop, running.last_error)


class ProcessPool:
    """Keeps idle processes for the file that is being judged."""

    def __init__(self) -> None:
        self.fork_server = ForkServer()
        self._program: Program | None = None
        self._idle: list[Process] = []

    def take(self, program: Program) -> Process:
        if program != self._program:
            self._kill_idle()
            self._program = program
            # Another file's packages are no part of this one.
            if self.fork_server.has_preloaded or program.app:
                self.fork_server.stop()
                self.fork_server = ForkServer(program.app)
        if self._idle:
            return self._idle.pop()
        return start_node(program.path) if program.is_node else self.fork_server.fork()

    def has_preloaded(self, program: Program) -> bool:
        return program == self._program and self.fork_server.has_preloaded

    def give_back(self, program: Program, process: Process) -> None:
        if program == self._program:
            self._idle.append(process)
        else:
            process.kill()

    def stop(self) -> None:
        self._kill_idle()
        self.fork_server.stop()

    def _kill_idle(self) -> None:
        while self._idle:
            self._idle.pop().kill()
