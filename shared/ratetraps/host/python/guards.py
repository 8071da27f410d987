"""Stops a file before it changes a file, starts a program or does anything else that the lab cannot
judge. The message names the line, and the path or address.

These guards see what goes through Python. On Linux, host/sandbox.py also refuses what native code
does.
"""

import io
import os
import sys
from typing import Any, NoReturn

from ratetraps.host.python.channel import channel, short_path
from ratetraps.host.python.sockets import forbid_connection
from ratetraps.protocol import ADDRESS

_KEYBOARD = "waits for the keyboard, and a server has none"
_DEBUGGER = "a debugger needs a keyboard, and a server has none. print() shows in the timeline"
PROGRAM = "starts another program, which the lab cannot control"
_SIGNAL = "sends a signal to a process, which the lab does not allow"

# The keys of these two tables are Python's audit events.
_FORBIDDEN = {
    "builtins.input": _KEYBOARD,
    "builtins.breakpoint": _DEBUGGER,
    "pdb.Pdb": _DEBUGGER,
    **dict.fromkeys(["subprocess.Popen", "os.system", "os.fork", "os.exec"], PROGRAM),
    **dict.fromkeys(["os.posix_spawn", "os.spawn", "os.forkpty"], PROGRAM),
    **dict.fromkeys(["os.kill", "os.killpg"], _SIGNAL),
}
_FILE_CHANGES = {
    **dict.fromkeys(["os.remove", "os.rmdir", "shutil.rmtree"], "remove"),
    **dict.fromkeys(["os.rename", "shutil.move"], "rename"),
    **dict.fromkeys(["os.link", "os.symlink"], "make a link to"),
    **dict.fromkeys(["os.chmod", "os.chown"], "change the permissions of"),
    **dict.fromkeys(["os.utime", "os.chflags"], "change the attributes of"),
    **dict.fromkeys(["os.setxattr", "os.removexattr"], "change the attributes of"),
    **dict.fromkeys(["fcntl.flock", "fcntl.lockf"], "lock"),
    "os.truncate": "truncate",
}
_WRITE_FLAGS = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC

_FILE_ADVICE = "Keep state in Redis and not on disk, since real servers do not share a disk"
_APP_ADVICE = "With --app, an audit changes nothing on disk. Pick a --path that writes no file"


class NoKeyboard(io.TextIOBase):
    def read(self, size: int | None = -1) -> NoReturn:
        channel.quit(_KEYBOARD)

    readline = read


def install() -> None:
    sys.dont_write_bytecode = True
    sys.stdin = NoKeyboard()
    sys.addaudithook(_audit)
    # These two raise no audit event.
    os.mkfifo = os.mknod = lambda path, *_, **__: _forbid_change("create", path)


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if event in _FORBIDDEN:
        channel.quit(_FORBIDDEN[event])
    elif event in _FILE_CHANGES:
        _forbid_change(_FILE_CHANGES[event], args[0])
    elif event == "open":
        path, _, flags = args
        if flags & _WRITE_FLAGS and not isinstance(path, int) and str(path) != os.devnull:
            _forbid_change("write to", path)
    elif event == "os.mkdir" and not os.access(args[0], os.F_OK):
        _forbid_change("create", args[0])
    elif event == "sqlite3.connect" and args[0] != ":memory:":
        _forbid_change("open the SQLite database", args[0])
    elif event == "socket.getaddrinfo" and args[:2] != ADDRESS:
        forbid_connection(args[:2])
    elif event in ("socket.connect", "socket.sendto", "socket.sendmsg") and args[1]:
        forbid_connection(args[1])  # by a socket that is not one of ours


def _forbid_change(action: str, path: Any) -> NoReturn:
    name = "an open file" if isinstance(path, int) else short_path(os.fsdecode(path))
    channel.quit(f"tries to {action} {name}. {_APP_ADVICE if channel.is_app else _FILE_ADVICE}")
