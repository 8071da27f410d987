"""Makes threads deterministic. They are real threads, but only one of them runs at a time.

A thread runs until it has to wait: for Redis, a lock, another thread or the clock. Every such wait
goes through `block`, which passes control to the thread that has waited longest among those that
can go on. When none can, the server reports to the lab, and the lab's next turn brings the reply or
the time that lets one continue.
"""

import _thread
import math
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

from ratetraps.host.python.channel import Frames, channel, current_call
from ratetraps.protocol import SECOND, Timer

Reason = Literal["sleep", "lock", "other"]


@dataclass(eq=False)
class ThreadState:
    """One thread, and what it is waiting for."""

    number: int  # in place of the system's identifier, which varies from run to run
    call: int = 0
    ready: Callable[[], object] = lambda: True
    deadline: int | None = None  # on the monotonic clock
    reason: Reason = "other"
    finished: bool = False
    system_id: int = 0
    # The thread blocks on this real lock, until another thread passes control by releasing it.
    gate: _thread.LockType = field(default_factory=_thread.allocate_lock)

    def __post_init__(self) -> None:
        self.gate.acquire()

    def frames(self) -> Frames:
        frame = sys._current_frames().get(self.system_id)
        return list(traceback.walk_stack(frame)) if frame else []


running = ThreadState(1)
waiting: list[ThreadState] = []  # the longest waiting first
_numbers = count(2)
_exiting: list[threading.Thread] = []
_real_start, _real_join = threading.Thread.start, threading.Thread.join
_real_bootstrap = threading.Thread._bootstrap  # type: ignore[attr-defined]
_real_submit = ThreadPoolExecutor.submit


def block(
    ready: Callable[[], object],
    timeout: float | None = None,
    reason: Reason = "other",
    call: int | None = None,
) -> bool:
    """Let other threads run until `ready()` is true, or `timeout` seconds have passed.

    Returns whether it is true. The wait belongs to `call`, by default the current one.
    """
    thread = running
    thread.ready, thread.reason = ready, reason
    thread.call = call_id() if call is None else call
    thread.deadline = None if timeout is None else channel.monotonic + _microseconds(timeout)
    waiting.append(thread)
    if _pass_control() is not thread:
        _wait_for_control(thread)
    return bool(ready())


def call_id() -> int:
    """The call that the running code works for. A new thread works for the one that started it."""
    return current_call.get() or running.call


def restart_numbering() -> None:
    """Make a process that is used again number its new threads as a fresh one would."""
    global _numbers
    _numbers = count(max(thread.number for thread in [running, *waiting]) + 1)


def install() -> None:
    """Call this after the fork, since `threading` checks its real identifiers during one."""
    running.system_id = _thread.get_ident()
    active = threading._active  # type: ignore[attr-defined]
    main = active[running.number] = active.pop(running.system_id)
    main._ident = running.number
    threading.get_ident = threading.get_native_id = lambda: running.number

    for method in (start, _bootstrap, join, is_alive):
        setattr(threading.Thread, method.__name__, method)
    ThreadPoolExecutor.submit = _submit  # type: ignore[method-assign, assignment]
    _thread.start_new_thread = _start_new_thread  # type: ignore[assignment]


def _microseconds(seconds: float) -> int:
    # Rounding first keeps a float's error from adding a microsecond. Any wait takes at least one.
    return math.ceil(round(min(seconds, 1e9) * SECOND, 3)) or int(seconds > 0)


def _pass_control() -> ThreadState:
    """Choose the next thread to run, and let it go unless it is the caller's own."""
    global running
    while not (chosen := next(filter(_can_go_on, waiting), None)):
        channel.exchange(_earliest_timer())
    waiting.remove(chosen)
    previous, running = running, chosen
    if chosen is not previous:
        chosen.gate.release()
    return chosen


def _wait_for_control(thread: ThreadState) -> None:
    thread.gate.acquire()
    if _exiting:  # freeing its thread-local objects can run code, which must not overlap with ours
        _real_join(_exiting.pop())


def _can_go_on(thread: ThreadState) -> object:
    return thread.ready() or (thread.deadline is not None and thread.deadline <= channel.monotonic)


def _earliest_timer() -> Timer | None:
    timed = [thread for thread in waiting if thread.deadline is not None]
    if not timed:
        return None
    # Of a sleep and a timeout that end together, the lab must hear of the timeout.
    first = min(timed, key=lambda thread: (thread.deadline, thread.reason == "sleep"))
    assert first.deadline is not None
    after = first.deadline - channel.monotonic
    return {"call": first.call, "after": after, "sleep": first.reason == "sleep"}


# These four replace the methods of threading.Thread.


def start(self: Any) -> None:
    if hasattr(self, "_lab_state"):
        raise RuntimeError("threads can only be started once")
    self._lab_state = ThreadState(next(_numbers), call_id())
    waiting.append(self._lab_state)
    _real_start(self)  # waits on an Event, and so passes control to the new thread


def _bootstrap(self: Any) -> None:
    # Python runs signal handlers in the main thread, so the watchdogs' signals must go there.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGPROF, signal.SIGALRM])
    self._lab_state.system_id = _thread.get_ident()
    _wait_for_control(self._lab_state)
    try:
        _real_bootstrap(self)
    finally:
        self._lab_state.finished = True
        _exiting.append(self)
        _pass_control()


def join(self: Any, timeout: float | None = None) -> None:
    if self.ident is None or self is threading.current_thread():
        _real_join(self)  # raises the usual error
    block(lambda: not self.is_alive(), timeout, "lock")


def is_alive(self: Any) -> bool:
    if state := getattr(self, "_lab_state", None):
        return not state.finished
    return self is threading.main_thread()


def _submit(
    pool: ThreadPoolExecutor, function: Callable[..., Any], /, *args: Any, **kwargs: Any
) -> Future[Any]:
    """A pool's thread works for whichever call submitted its current job."""
    call = call_id()

    def job() -> Any:
        current_call.set(call)
        return function(*args, **kwargs)

    return _real_submit(pool, job)


def _start_new_thread(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any] | None = None
) -> int | None:
    thread = threading.Thread(target=function, args=args, kwargs=kwargs)
    thread.start()
    return thread.ident
