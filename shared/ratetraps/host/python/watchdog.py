"""Stops a file that computes without end, or that waits where the lab cannot wake it."""

import signal
import time
from typing import NoReturn

from ratetraps.host.python import threads
from ratetraps.host.python.channel import channel

TURN_SECONDS, LOAD_SECONDS = 2, 5  # of processor time, so that a busy machine changes nothing
_APP_SECONDS = 20  # for any turn of an app, whose first request may import most of it
_BLOCKED_SECONDS = 2
_MAX_EMPTY_SLEEPS = 10_000  # in one turn

_setitimer = signal.setitimer
_empty_sleeps = 0


def install() -> None:
    used: list[float] = []  # processor time at each alarm in this turn
    channel.on_turn += [used.clear, _begin_turn]

    def check_progress(*_: object) -> None:
        if not channel.listening:
            used.append(time.process_time())
            if len(used) > 1 and used[-1] - used[-2] < 0.002:
                _stop("is blocked in a system call or an extension, outside the lab's control")

    signal.signal(signal.SIGPROF, lambda *_: _stop("an endless loop?"))
    signal.signal(signal.SIGALRM, check_progress)
    _setitimer(signal.ITIMER_REAL, _BLOCKED_SECONDS, _BLOCKED_SECONDS)
    signal.setitimer = signal.alarm = _no_alarms


def _begin_turn() -> None:
    global _empty_sleeps
    _empty_sleeps = 0
    allow_seconds(TURN_SECONDS)


def count_empty_sleep() -> None:
    """A loop that makes up for missed ticks sleeps for 0 s each time, and may end after any amount
    of processor time. A count stops it at the same point on every machine."""
    global _empty_sleeps
    _empty_sleeps += 1
    if _empty_sleeps > _MAX_EMPTY_SLEEPS:
        _stop(f"an endless loop? It slept for 0 s more than {_MAX_EMPTY_SLEEPS:,} times")


def allow_seconds(seconds: int) -> None:
    """Give the rest of this turn so much processor time."""
    seconds = _APP_SECONDS if channel.is_app else seconds
    _setitimer(signal.ITIMER_PROF, seconds)
    # Inside C code no Python handler runs. This timer has none, so it kills the process.
    _setitimer(signal.ITIMER_VIRTUAL, seconds + 1)


def _stop(reason: str) -> NoReturn:
    channel.quit(reason, slow=True, frames=threads.running.frames())


def _no_alarms(*_: object) -> NoReturn:
    channel.quit("sets a signal timer, which is not on the lab's clock")
