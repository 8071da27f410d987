"""A lock that waits through threads.py.

The standard library builds its other tools on this one: RLock, Condition, Event, Semaphore, Timer,
queues and futures. So they all become deterministic, with timeouts on the lab's clock.
"""

import concurrent.futures.thread
import logging
import queue
import threading

from ratetraps.host.python import threads


class Lock:
    def __init__(self) -> None:
        self._held = False

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if self._held and blocking:
            threads.block(lambda: not self._held, None if timeout < 0 else timeout, "lock")
        if self._held:
            return False
        self._held = True
        return True

    def release(self) -> None:
        if not self._held:
            raise RuntimeError("release unlocked lock")
        self._held = False

    def locked(self) -> bool:
        return self._held

    __enter__ = acquire

    def __exit__(self, *_: object) -> None:
        self.release()

    def _at_fork_reinit(self) -> None:
        self._held = False


def install() -> None:
    threading.Lock = threading._allocate_lock = Lock  # type: ignore[assignment, attr-defined]
    # These two have a version in C, which would wait for real, and a version in Python.
    threading._CRLock = None  # type: ignore[attr-defined]
    queue.SimpleQueue = queue._PySimpleQueue  # type: ignore[misc, attr-defined]
    # These were made before now, and a thread can wait while it holds one.
    logging._lock = threading.RLock()  # type: ignore[attr-defined]
    concurrent.futures.thread._global_shutdown_lock = Lock()  # type: ignore[assignment]
