"""Makes `time`, `datetime` and `sleep` follow the lab's clock."""

import queue
import sys
import threading
import time

from ratetraps.host.python import threads, watchdog
from ratetraps.host.python.channel import channel
from ratetraps.protocol import SECOND

_readers: dict[int, int] = {}  # the calls that have read a clock in this turn, numbered from 0


def install() -> None:
    # time-machine imports these two when it finds them, which takes longer than most checks do.
    sys.modules["pytest"] = sys.modules["dateutil"] = None  # type: ignore[assignment]
    import time_machine

    del sys.modules["pytest"], sys.modules["dateutil"]

    # It patches `time` and `datetime` in C, and they all ask this method.
    traveller = time_machine.travel(channel.wall // SECOND, tick=False).start()
    traveller.time_ns = lambda: (channel.wall + _offset()) * 1000  # type: ignore[method-assign]
    channel.on_turn.append(_readers.clear)

    time.monotonic = time.perf_counter = _monotonic
    time.monotonic_ns = time.perf_counter_ns = lambda: channel.monotonic * 1000 + _offset()
    threading._time = queue.time = _monotonic  # type: ignore[attr-defined]
    time.sleep = _sleep  # type: ignore[assignment]


def _monotonic() -> float:
    return channel.monotonic / SECOND


def _offset() -> int:
    """Time stands still during a turn, but two requests in one real process never read the same
    instant. So each reads a little later than the one before."""
    return _readers.setdefault(threads.call_id(), len(_readers))


def _sleep(seconds: float) -> None:
    if seconds < 0:
        raise ValueError("sleep length must be non-negative")
    if seconds == 0:
        watchdog.count_empty_sleep()
    threads.block(lambda: False, seconds, "sleep")
