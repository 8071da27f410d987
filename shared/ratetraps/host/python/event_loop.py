"""Makes asyncio wait through threads.py, for simulated sockets and for the lab's clock."""

import asyncio
import selectors
from collections.abc import Iterator
from typing import Any

from ratetraps.host.python import sockets, threads, watchdog
from ratetraps.host.python.channel import Frames, current_call

Ready = list[tuple[selectors.SelectorKey, int]]
_END_SLEEP = asyncio.futures._set_result_unless_cancelled  # type: ignore[attr-defined]
# A loop fires the timers that are due before now plus this many seconds. Its default of 1e-9 is
# lost in rounding after some months. A timer that is due exactly now would then never fire.
_CLOCK_RESOLUTION = 5e-7
_real_sleep = asyncio.sleep
_started_by: dict[asyncio.Task[Any], int] = {}


def _next_timer(loop: Any) -> Any:
    """Of a sleep and a timeout that end together, the lab must hear of the timeout."""
    first = loop._scheduled[0] if loop._scheduled else None
    if first and first._callback is _END_SLEEP:
        for other in loop._scheduled:
            ends_with_it = other.when() < first.when() + _CLOCK_RESOLUTION and not other.cancelled()
            if ends_with_it and other._callback is not _END_SLEEP:
                return other
    return first


class Selector(selectors.SelectSelector):
    """Where a loop waits: for its sockets, its next timer, or a callback from another thread."""

    def select(self, timeout: float | None = None) -> Ready:
        if timeout != 0 and not self._ready_sockets():
            loop: Any = asyncio.get_running_loop()
            timer = _next_timer(loop)
            threads.block(
                lambda: loop._ready or self._ready_sockets(),
                timeout,
                "sleep" if timer and timer._callback is _END_SLEEP else "other",
                timer._context.get(current_call, 0) if timer else 0,
            )
        return self._ready_sockets()

    def _ready_sockets(self) -> Ready:
        ready, keys = [], self.get_map()
        for socket in sockets.connected.values():
            if key := keys.get(socket.fileno()):
                readable = selectors.EVENT_READ if socket.readable() else 0
                writable = 0 if socket.connecting else selectors.EVENT_WRITE
                if events := key.events & (readable | writable):
                    ready.append((key, events))
        return ready


def install() -> None:
    loop_class: Any = asyncio.selector_events.BaseSelectorEventLoop
    real_init = loop_class.__init__

    def init(self: Any, selector: object = None) -> None:
        real_init(self, Selector())
        self._clock_resolution = _CLOCK_RESOLUTION

    loop_class.__init__ = init
    # Another thread would wake the loop through a real socket. Selector sees the callback itself.
    loop_class._write_to_self = lambda self: None
    asyncio.sleep = _sleep


async def _sleep(delay: float, result: Any = None) -> Any:
    if delay <= 0:
        watchdog.count_empty_sleep()
    return await _real_sleep(delay, result)


def new_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    """A task factory that notes the call for which each task was started."""
    task = asyncio.Task(coroutine, loop=loop, **options)
    _started_by[task] = current_call.get()
    task.add_done_callback(_started_by.pop)
    return task


def tasks_started_by(call: int) -> list[asyncio.Task[Any]]:
    """Those that are still running, the newest first."""
    return [task for task in reversed(_started_by) if _started_by[task] == call]


def frames_of(task: asyncio.Task[Any]) -> Frames:
    """The coroutines in which a task is waiting."""

    def outermost_first(coroutine: Any) -> Iterator[Any]:
        while frame := getattr(coroutine, "cr_frame", None):
            yield frame, frame.f_lineno
            coroutine = coroutine.cr_await

    return list(outermost_first(task.get_coro()))[::-1]


def waits_for_lock(frames: Frames) -> bool:
    modules = {frame.f_globals["__name__"] for frame, _ in frames}
    return bool(modules & {"asyncio.locks", "asyncio.queues"})
