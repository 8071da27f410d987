"""Stops a file from doing what the lab cannot judge. This catches accidents; it is no sandbox."""

import io
import os
import signal
import sys
import time
from typing import Any, NoReturn

from ratetraps.host.python import threads
from ratetraps.host.python.channel import channel
from ratetraps.host.python.sockets import forbid_connection
from ratetraps.protocol import ADDRESS

TURN_SECONDS, LOAD_SECONDS = 2, 5  # of processor time, so that a busy machine changes nothing
_APP_SECONDS = 20  # for any turn of an app, whose first request may import most of it
_BLOCKED_SECONDS = 2

_setitimer = signal.setitimer

_KEYBOARD = "waits for the keyboard, and a server has none"
_DEBUGGER = "a debugger needs a keyboard, and a server has none. print() shows in the timeline"
_PROGRAM = "starts another program, which the lab cannot control"
_DISK = "keeps state or a lock on disk, and real servers do not share one"
_FORBIDDEN = {
    "builtins.input": _KEYBOARD,
    "builtins.breakpoint": _DEBUGGER,
    "pdb.Pdb": _DEBUGGER,
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.fork", "os.exec"], _PROGRAM),
    **dict.fromkeys(["os.posix_spawn", "os.spawn", "os.forkpty"], _PROGRAM),
    **dict.fromkeys(["fcntl.flock", "fcntl.lockf", "os.link", "os.symlink"], _DISK),
}


class NoKeyboard(io.TextIOBase):
    def read(self, size: int | None = -1) -> NoReturn:
        channel.quit(_KEYBOARD)

    readline = read


def install() -> None:
    sys.dont_write_bytecode = True
    sys.stdin = NoKeyboard()
    sys.addaudithook(_audit)

    used: list[float] = []  # processor time at each alarm in this turn
    channel.on_turn += [used.clear, lambda: allow_seconds(TURN_SECONDS)]

    def check_progress(*_: object) -> None:
        if not channel.listening:
            used.append(time.process_time())
            if len(used) > 1 and used[-1] - used[-2] < 0.002:
                _stop("is blocked in a system call or an extension, outside the lab's control")

    signal.signal(signal.SIGPROF, lambda *_: _stop("an endless loop?"))
    signal.signal(signal.SIGALRM, check_progress)
    _setitimer(signal.ITIMER_REAL, _BLOCKED_SECONDS, _BLOCKED_SECONDS)
    signal.setitimer = signal.alarm = _no_alarms


def allow_seconds(seconds: int) -> None:
    """Give the rest of this turn so much processor time."""
    seconds = _APP_SECONDS if channel.is_app else seconds
    _setitimer(signal.ITIMER_PROF, seconds)
    # Inside C code no Python handler runs. This timer has none, so it kills the process.
    _setitimer(signal.ITIMER_VIRTUAL, seconds + 1)


def _stop(reason: str) -> NoReturn:
    channel.quit(reason, slow=True, frames=threads.running.frames())


def _no_alarms(*_: object) -> NoReturn:
    channel.quit("sets a signal timer, which is not on the lab's clock")


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _FORBIDDEN:
        channel.quit(_FORBIDDEN[event])
    elif event == "open":
        path, _, flags = args
        if flags & (os.O_WRONLY | os.O_RDWR) and not isinstance(path, int) and path != os.devnull:
            channel.quit(_DISK)
    elif event == "sqlite3.connect" and args[0] != ":memory:" and channel.is_app:
        forbid_connection(f"the SQLite database {args[0]}")
    elif (event == "sqlite3.connect" and args[0] != ":memory:") or (
        event == "os.mkdir" and not os.access(args[0], os.F_OK)
    ):
        channel.quit(_DISK)
    elif event == "socket.getaddrinfo" and args[:2] != ADDRESS:
        forbid_connection(args[:2])
    elif event in ("socket.connect", "socket.sendto"):  # by a socket that is not one of ours
        forbid_connection(args[1] if isinstance(args[1], tuple) else str(args[1]))
