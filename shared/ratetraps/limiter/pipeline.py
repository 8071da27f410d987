"""Calls that wait for one node. A thread sends them together, as a pipeline.

All of asyncio's calls go this way. A timer on the event loop would also fire when the loop was
blocked and Redis was fine, so that overloading a server would be a way past the limit. A thread's
timeout measures only Redis. And no connection belongs to a loop, so a loop can close at any time.
"""

import threading
from asyncio import AbstractEventLoop
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

_SMALL_BATCH = 32
OnReply = Callable[[Any], None]


class Pipeline:
    def __init__(self, run_all: Callable[[list[bytes]], list[Any]]) -> None:
        self.thread = ThreadPoolExecutor(1, "ratetraps")  # the loop's own executor may be full
        self.busy = False
        self._run_all, self._lock = run_all, threading.Lock()
        self._calls: list[tuple[bytes, OnReply, AbstractEventLoop | None]] = []

    def add(self, command: bytes, on_reply: OnReply, loop: AbstractEventLoop | None) -> None:
        """`on_reply` is called in `loop`, or else in the pipeline's thread."""
        with self._lock:
            self._calls.append((command, on_reply, loop))
            was_busy, self.busy = self.busy, True
        if not was_busy:
            try:
                self.thread.submit(self._send_all)
            except RuntimeError:  # the limiter is closing, or the interpreter is
                self._send_all()

    def _send_all(self) -> None:
        while True:
            with self._lock:
                # Half of a crowd, so that Redis works on one half while the loop handles the other.
                size = max(_SMALL_BATCH, len(self._calls) // 2)
                batch, self._calls = self._calls[:size], self._calls[size:]
                if not batch:
                    self.busy = False
                    return
            try:
                replies = self._run_all([command for command, _, _ in batch])
            except Exception as error:  # or the callers would wait for ever
                replies = [error] * len(batch)
            by_loop = defaultdict(list)
            for (_, on_reply, loop), reply in zip(batch, replies, strict=True):
                by_loop[loop].append((on_reply, reply))
            for loop, answers in by_loop.items():
                if loop is None:
                    _deliver(answers)
                else:
                    with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                        loop.call_soon_threadsafe(_deliver, answers)


def _deliver(answers: list[tuple[OnReply, Any]]) -> None:
    for on_reply, reply in answers:
        on_reply(reply)
