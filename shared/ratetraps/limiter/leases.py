"""The slots that this process holds, and the thread that keeps Redis right about them.

The thread renews the leases of running requests, and repeats the releases that failed. Without it
a long request would lose its slot, and a moment without Redis would lock a user out for a lease.
"""

import threading
import time
from collections import defaultdict

from .client import Client
from .process import PerProcess
from .scripts import RENEW_SLOTS, pack

_RETRY_INTERVAL = 0.2  # seconds


class Leases:
    def __init__(self, client: PerProcess[Client], milliseconds: int, renew: bool) -> None:
        self._client, self._milliseconds, self._renew = client, milliseconds, renew
        self._lock = threading.RLock()  # the garbage collector can end a slot at any moment
        self._running: dict[bytes, set[bytes]] = {}  # ids by key
        self._unreleased: dict[tuple[bytes, bytes], float] = {}  # until the lease ends by itself
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None

    def begin(self, key: bytes, slot: bytes, cap: int | None) -> int:
        """Count a request as running. Gives the slots left under `cap` in this process, or -1."""
        with self._lock:
            free = 0 if cap is None else cap - len(self._running.get(key, ())) - 1
            if free >= 0:
                self._running.setdefault(key, set()).add(slot)
                if self._renew:
                    self._start_thread()
        return max(-1, free)

    def end(self, key: bytes, slot: bytes) -> None:
        with self._lock:
            if slots := self._running.get(key):
                slots.discard(slot)
                if not slots:
                    del self._running[key]

    def release_later(self, key: bytes, slot: bytes) -> None:
        with self._lock:
            self._start_thread()
            if not self._unreleased:
                self._wake.set()
            self._unreleased[key, slot] = time.monotonic() + self._milliseconds / 1000

    def close(self) -> None:
        """Try each failed release one last time, and end the thread. If requests are still running,
        the thread stays to renew their leases."""
        self._release_all()
        with self._lock:
            self._unreleased.clear()
            thread = None if self._running else self._thread
            if thread:
                self._thread = None
                self._wake.set()
        if thread:
            thread.join()

    def _release_all(self) -> None:
        """Try once more each release that has failed."""
        by_key = defaultdict(list)
        with self._lock:
            now = time.monotonic()
            for (key, slot), lease_end in self._unreleased.copy().items():
                if lease_end > now:
                    by_key[key].append(slot)
                else:
                    del self._unreleased[key, slot]
        for key, slots in by_key.items():
            if self._run(key, pack(b"ZREM", key, *slots)):
                with self._lock:
                    for slot in slots:
                        self._unreleased.pop((key, slot), None)

    def _start_thread(self) -> None:
        if not self._thread:
            self._wake = threading.Event()
            self._thread = threading.Thread(
                target=self._maintain, args=[self._wake], name="ratetraps", daemon=True
            )
            self._thread.start()

    def _maintain(self, wake: threading.Event) -> None:
        """It ends when there is nothing left to look after, or when `close` has given it up."""
        interval = self._milliseconds / 1000 / 3
        renew_at = time.monotonic() + interval
        while True:
            pause = renew_at - time.monotonic()
            wake.wait(min(pause, _RETRY_INTERVAL) if self._unreleased else pause)
            wake.clear()
            self._release_all()
            if (now := time.monotonic()) >= renew_at:
                renew_at = now + (interval if self._renew_all() else min(interval, _RETRY_INTERVAL))
            with self._lock:
                if self._thread is not threading.current_thread():
                    return
                if not (self._unreleased or (self._renew and self._running)):
                    self._thread = None
                    return

    def _renew_all(self) -> bool:
        if not self._renew:
            return True
        with self._lock:
            running = {key: list(slots) for key, slots in self._running.copy().items()}
        renewed = [
            self._run(key, pack(b"EVALSHA", RENEW_SLOTS, 1, key, self._milliseconds, *slots))
            for key, slots in running.items()
        ]
        return all(renewed)

    def _run(self, key: bytes, command: bytes) -> bool:
        return not isinstance(self._client.get().run(key, command), Exception)
