"""This server's connection to the lab, which carries its Redis traffic, its time and its results.

Messages for the lab collect in `outbox` while the server runs. When every thread is waiting,
threads.py calls `exchange`, which reports them and blocks until the lab gives the next turn.
"""

import os
import re
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from pathlib import Path
from types import FrameType
from typing import Any, BinaryIO, NoReturn

from ratetraps.protocol import SECOND, Report, Timer, ToLab, Turn, from_line, to_line

Frames = Iterable[tuple[FrameType, int]]  # innermost first, each with its line

# The call that the running code works for. Tasks inherit it, and threads.py passes it to threads.
current_call = ContextVar("current_call", default=0)

# The standard library, ratetraps, and generated code such as <frozen os>.
_NOT_THE_USERS = (str(Path(os.__file__).parent), str(Path(__file__).parents[2]), "<")
_IN_A_PACKAGE = re.compile("/(site|dist)-packages/")


def short_path(path: str) -> str:
    """A path for a message. One inside the current folder is given from there, and one
    in a package from the package's name on."""
    return _IN_A_PACKAGE.split(path)[-1].removeprefix(f"{Path.cwd()}/")


def _is_middleware(frame: FrameType) -> bool:
    """Any library but the Redis client, the standard library and this host."""
    module = frame.f_globals.get("__name__", "")
    package, is_host = module.partition(".")[0], module.startswith(("ratetraps.host", "__main__"))
    return package not in {"", "redis", "valkey", *sys.stdlib_module_names} and not is_host


class Channel:
    def __init__(self) -> None:
        self.wall = self.monotonic = int(time.time()) * SECOND  # until the first turn
        self.outbox: list[ToLab] = []
        self.handlers: dict[str, Callable[[Any], None]] = {}  # by type of message
        self.on_turn: list[Callable[[], None]] = []
        self.is_reusable: Callable[[], bool] = lambda: False
        self.path = ""  # of the file under test
        self.is_app = False
        self.listening = False
        self._reader: BinaryIO
        self._writer: BinaryIO

    def attach(self, descriptor: int) -> None:
        """Wait for the first turn."""
        self.outbox = []
        self._reader = os.fdopen(descriptor, "rb")
        self._writer = os.fdopen(os.dup(descriptor), "wb")
        self._listen()

    def exchange(self, timer: Timer | None) -> None:
        self._report(timer, self.is_reusable())
        self._listen()

    def quit(self, reason: str, *, slow: bool = False, frames: Frames | None = None) -> NoReturn:
        """End without a verdict. This raises nothing, since a limiter that fails open would
        swallow the exception."""
        place = self.users_place(frames or traceback.walk_stack(sys._getframe()))
        self.outbox = [{"type": "quit", "place": place, "reason": reason, "slow": slow}]
        self._report(None, reusable=False)
        os._exit(0)

    def line(self, frames: Frames) -> int | None:
        """The innermost line of the file under test among `frames`."""
        return next(
            (n for frame, n in frames if frame.f_globals.get("__file__") == self.path), None
        )

    def place(self, line: int | None) -> str:
        name = self.path.rpartition("/")[2]
        return f"{name}, line {line}" if line else name

    def users_place(self, frames: Frames, *, in_libraries: bool = False) -> str:
        """The innermost line that the user wrote, which may be in another module of theirs."""
        file, line = self.position(frames, in_libraries=in_libraries)
        return f"{short_path(file)}, line {line}" if file else self.place(line)

    def position(self, frames: Frames, *, in_libraries: bool) -> tuple[str | None, int | None]:
        """The innermost file and line that the user wrote. The file is None if it is the one under
        test. Middleware may be all that runs, so `in_libraries` falls back to a line of that."""
        library: tuple[str | None, int | None] = None, None
        for frame, line in frames:
            file = frame.f_code.co_filename
            if file == self.path:
                return None, line
            if not (file.startswith(_NOT_THE_USERS) or _IN_A_PACKAGE.search(file)):
                return file, line
            if in_libraries and not library[1] and _is_middleware(frame):
                library = file, line
        return library

    def _report(self, timer: Timer | None, reusable: bool) -> None:
        report: Report = {"messages": self.outbox, "timer": timer, "reusable": reusable}
        self.outbox = []
        try:
            self._writer.write(to_line(report))
            self._writer.flush()
        except OSError:
            os._exit(0)

    def _listen(self) -> None:
        self.listening = True
        line = self._reader.readline()
        self.listening = False
        if not line:
            os._exit(0)
        turn: Turn = from_line(line)
        self.wall, self.monotonic = turn["wall"], turn["monotonic"]
        for listener in self.on_turn:
            listener()
        for message in turn["messages"]:
            if message["type"] not in self.handlers:
                self.quit(f"the host does not know the message {message['type']}")
            self.handlers[message["type"]](message)


channel = Channel()
