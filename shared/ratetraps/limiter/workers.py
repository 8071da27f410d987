"""Layer 4, the last resort: one process sheds its least important traffic. It needs no Redis.

Utilization does not set how much is shed, but how fast that changes. Otherwise shedding would
lower the utilization, which would end the shedding, and the two would flap.
"""

import random
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum

from . import checks
from .layer import ALLOWED, OFF, Decision, Hook, Layer, Mode, Switch
from .logs import ThrottledLog

EASE_BELOW, RISE_ABOVE = 0.7, 0.8
GRACE = 28  # seconds at full utilization before anything is shed
RAMP = 120  # and from then until everything is
_SAMPLE = 4  # seconds between moves along the ramp
_RETRY_AFTER = 5.0


class Priority(IntEnum):
    """In the order in which they are shed. Each takes a quarter of the ramp."""

    TEST = 0
    GET = 1
    POST = 2
    CRITICAL = 3


class WorkerShedder(Layer):
    """`workers` is how many requests this process can run at once. Or give a function that measures
    utilization from 0 to 1, such as over all the processes of a machine. It is asked every few
    seconds, and should give an average over them."""

    def __init__(
        self,
        workers: int | Callable[[], float],
        *,
        name: str = "workers",
        mode: Switch = Mode.ENFORCE,
        on_decision: Hook | None = None,
    ) -> None:
        super().__init__(name, mode, on_decision)
        self._measure = workers if callable(workers) else None
        self._size = 1 if callable(workers) else checks.whole("workers", workers)
        self._running: set[object] = set()
        self._waiting: set[object] = set()
        self._pressure: float = -GRACE  # seconds along the ramp
        self._busy = 0.0  # seconds of work in this sample, over all workers
        self._updated = self._sampled = time.monotonic()
        self._log = ThrottledLog()

    @property
    def level(self) -> float:
        """From 0, when nothing is shed, to 1, when everything is."""
        return max(0, self._pressure) / RAMP

    @contextmanager
    def slot(self, priority: Priority) -> Iterator[Decision]:
        if (mode := self.mode) is OFF:
            yield ALLOWED
            return
        self._update()
        shed = random.random() < self.level * len(Priority) - priority
        verdict = Decision(False, retry_after=_RETRY_AFTER) if shed else ALLOWED
        request = object()
        if not shed:  # also in dark launch, which must see the load that enforcing would
            self._running.add(request)
        try:
            yield self._publish(mode, priority.name, verdict)
        finally:
            self._update()
            self._running.discard(request)

    @contextmanager
    def waiting(self) -> Iterator[None]:
        """Inside a slot: the request only sleeps for now, so it keeps no worker busy."""
        self._update()
        self._waiting.add(request := object())
        try:
            yield
        finally:
            self._update()
            self._waiting.discard(request)

    def _update(self) -> None:
        """Add up the work done, and after each sample move along the ramp.

        It goes by a sample's average. From moment to moment a single worker is either idle or
        full, and would seem overloaded when it was busy just over half of the time.
        """
        now = time.monotonic()
        since, self._updated = self._updated, now
        working = max(0, len(self._running) - len(self._waiting))
        self._busy += (now - since) * min(working, self._size)
        if (elapsed := now - self._sampled) < _SAMPLE:
            return
        busy, self._busy, self._sampled = self._busy, 0, now
        used = self._utilization(busy / elapsed / self._size)
        if used < EASE_BELOW:
            change = elapsed * (used / EASE_BELOW - 1)
        else:
            # One reading, however late, can use up the grace but no more.
            change = min(elapsed, GRACE) * max(0, used - RISE_ABOVE) / (1 - RISE_ABOVE)
        self._pressure = min(RAMP, max(-GRACE, self._pressure + change))

    def _utilization(self, average: float) -> float:
        try:
            return min(1, max(0, self._measure() if self._measure else average))
        except Exception as error:
            self._log.warn(f"{self.name} cannot measure utilization", error)
            return 0
