"""Keeps a lab, its servers and its Redis on one processor core, where the system allows that.

Only one of them runs at a time, and each request passes between them. On a busy virtual machine,
waking a process on another core can take as long as the work itself.
"""

import os
import socket
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import psutil


class Core:
    """A core that no other lab on this machine has claimed. If none is free, nothing is pinned."""

    def __init__(self) -> None:
        self._number: int | None = None
        self._claim = ExitStack()

    def claim(self) -> None:
        """The claim is the name of an abstract socket, which ends with its process."""
        if sys.platform != "linux":
            return
        current = psutil.Process().cpu_num()  # the kernel has found room there
        for number in sorted(os.sched_getaffinity(0), key=lambda number: number != current):
            with suppress(OSError):
                name = self._claim.enter_context(socket.socket(socket.AF_UNIX))
                name.bind(f"\0ratetraps-core-{number}")
                self._number = number
                return

    def release(self) -> None:
        self._number = None
        self._claim.close()

    @contextmanager
    def pinned(self) -> Iterator[None]:
        """This thread runs on the core during the block. A process that it starts stays there."""
        with ExitStack() as undo:
            if sys.platform == "linux" and self._number is not None:
                undo.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
                os.sched_setaffinity(0, {self._number})
            yield


def move_to_this_core(pid: int) -> None:
    """Keep a process that started earlier wherever this thread is kept."""
    if sys.platform == "linux":
        os.sched_setaffinity(pid, os.sched_getaffinity(0))
