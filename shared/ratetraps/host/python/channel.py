"""This server's one line to the lab, which carries its Redis traffic, its sleeps and its results.

The server collects events as it runs. When it can go no further it reports them, and blocks until
the lab replies with the time, any mail from Redis, and perhaps an order.
"""

import json
import math
import os
import sys
import time
import traceback
from collections.abc import Callable, Iterable
from types import FrameType
from typing import Any, BinaryIO, NoReturn

SECOND = 1_000_000
Frames = Iterable[tuple[FrameType, int]]  # innermost first, each with its line


class Channel:
    def __init__(self) -> None:
        self.wall = self.monotonic = int(time.time()) * SECOND  # until the lab first speaks
        self.refusing = False
        self.order: dict[str, Any] | None = None
        self.events: list[Any] = []
        self.path = ""
        self.reusable = False
        self.listening = False
        self.on_message: list[Callable[[dict[str, Any]], None]] = []
        self._place = ""
        self._pid: int | None = None
        self._reader: BinaryIO
        self._writer: BinaryIO

    def attach(self, descriptor: int) -> None:
        self._pid, self.events = os.getpid(), []
        self._reader, self._writer = (
            os.fdopen(descriptor, "rb"),
            os.fdopen(os.dup(descriptor), "wb"),
        )
        self._listen()

    def wait(self, seconds: float | None) -> None:
        """Stop until the lab has news, which is no later than `seconds` from now."""
        self._report(None if seconds is None else max(0, math.ceil(seconds * SECOND)))
        self._listen()

    def quit(self, reason: str, *, slow: bool = False, frames: Frames | None = None) -> NoReturn:
        """End without a verdict. This raises nothing, since a limiter that fails open would
        swallow it."""
        self.mark(frames)
        self.events, self.reusable = [["quit", reason, slow]], False
        self._report(None)
        os._exit(0)

    def mark(self, frames: Frames | None = None) -> str:
        """Remember the line that the file has reached: the first of its own among `frames`."""
        frames = frames or traceback.walk_stack(sys._getframe())
        line = next((n for frame, n in frames if frame.f_globals.get("__file__") == self.path), 0)
        name = self.path.rpartition("/")[2]
        self._place = f"{name}, line {line}" if line else name
        return self._place

    def _report(self, timer: int | None) -> None:
        report = {
            "events": self.events,
            "timer": timer,
            "place": self._place,
            "reusable": self.reusable,
            "pid": self._pid,
        }
        self.events, self._pid = [], None
        try:
            self._writer.write(json.dumps(report).encode() + b"\n")
            self._writer.flush()
        except OSError:
            os._exit(0)

    def _listen(self) -> None:
        self.listening = True
        line = self._reader.readline()
        self.listening = False
        if not line:
            os._exit(0)
        message = json.loads(line)
        for listener in self.on_message:
            listener(message)
        self.wall, self.monotonic = message["wall"], message["monotonic"]
        self.refusing = message["refusing"]
        if "call" in message or "load" in message:
            self.order = message


channel = Channel()
