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
from typing import Any, NamedTuple

_SMALL_BATCH = 32
OnReply = Callable[[Any], None]


class Call(NamedTuple):
    """A command, and who gets its reply: in the pipeline's thread, in an event loop, or both."""

    command: bytes
    in_thread: OnReply | None
    loop: AbstractEventLoop | None = None
    in_loop: OnReply | None = None


class Pipeline:
    def __init__(self, run_all: Callable[[list[bytes]], list[Any]]) -> None:
        self.thread = ThreadPoolExecutor(1, "ratetraps")  # the loop's own executor may be full
        self.busy = False
        self._run_all, self._lock = run_all, threading.Lock()
        self._calls: list[Call] = []

    def add(self, call: Call) -> None:
        with self._lock:
            self._calls.append(call)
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
                replies = self._run_all([call.command for call in batch])
            except Exception as error:  # or the callers would wait for ever
                replies = [error] * len(batch)
            by_loop = defaultdict(list)
            for (_, in_thread, loop, in_loop), reply in zip(batch, replies, strict=True):
                if in_thread:
                    in_thread(reply)
                if loop and in_loop:
                    by_loop[loop].append((in_loop, reply))
            for loop, answers in by_loop.items():
                with suppress(RuntimeError):  # the loop has closed, so nobody is waiting
                    loop.call_soon_threadsafe(_deliver, answers)


def _deliver(answers: list[tuple[OnReply, Any]]) -> None:
    for on_reply, reply in answers:
        on_reply(reply)
