"""Handles the lab's `load`, `call` and `locate` messages.

Calls of an `async def` are tasks on one event loop, which has a thread of its own. Calls of a plain
`def` each have a thread: the standing worker if it is free, and otherwise a new one. The main
thread loads the file, and starts the other threads.
"""

import asyncio
import inspect
import os
import socket
import sys
import threading
from collections import deque
from collections.abc import Callable, Coroutine
from contextvars import Context
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

import redis
import redis.asyncio

from ratetraps.host.python import (
    apps,
    event_loop,
    exact,
    guards,
    identity,
    loader,
    output,
    settings,
    threads,
    watchdog,
)
from ratetraps.host.python.channel import channel, current_call
from ratetraps.host.python.results import error_message, result_message
from ratetraps.protocol import ADDRESS, Call, Load, Locate, Located, ToLab

Job = Callable[[], object]


def warm_up() -> None:
    """Do once, before the forks, what every first connection would."""
    redis.Redis(*ADDRESS).connection_pool.make_connection()
    socket.getaddrinfo(*ADDRESS)
    loader.host_modules.update(sys.modules)


def serve(descriptor: int) -> NoReturn:
    try:
        threads.install()
        guards.install()
        watchdog.install()
        settings.install()
        host = Host()
        channel.handlers |= {"load": host.load, "call": host.call, "locate": host.locate}
        channel.handlers["follow"] = lambda _: None  # a waiting call's stack always has its line
        channel.is_reusable = host.is_reusable
        threading.Thread(target=_work, args=[host.worker_jobs], name="worker").start()
        channel.attach(descriptor)
        _work(host.main_jobs)
    finally:
        os._exit(1)  # a fork must never return into its parent's loop


def _work(jobs: deque[Job]) -> NoReturn:
    """A job stays in the queue until it is done, so an empty queue means an idle thread."""
    while True:
        threads.block(lambda: jobs, call=0)
        Context().run(jobs[0])
        jobs.popleft()


class Host:
    def __init__(self) -> None:
        self.main_jobs: deque[Job] = deque()
        self.worker_jobs: deque[Job] = deque()
        self._module = ModuleType("limiter")
        self._clients: dict[bool, Any] = {}  # by whether the function is async
        self._loop: asyncio.AbstractEventLoop | None = None
        self._tasks: dict[int, asyncio.Task[None]] = {}  # by call

    # A message is handled while every thread is waiting, so its handler only queues the work.

    def load(self, message: Load) -> None:
        self.main_jobs.append(partial(self._load, message))

    def call(self, message: Call) -> None:
        job = partial(self._call, message)
        if self._is_async(message["function"]):
            start = partial(self._start_task, message["call"], self._await(message))
            if self._loop:
                start()
            else:
                self.main_jobs.append(start)  # which starts the loop's thread too
        elif self.worker_jobs:
            self.main_jobs.append(lambda: threading.Thread(target=job).start())
        else:
            self.worker_jobs.append(job)

    def locate(self, message: Locate) -> None:
        call = message["call"]
        blocked = [thread for thread in threads.waiting if thread.call == call]
        stacks = [thread.frames() for thread in blocked]
        deadlock = any(thread.reason == "lock" and thread.deadline is None for thread in blocked)
        if call in self._tasks:
            own = event_loop.frames_of(self._tasks[call])
            deadlock = deadlock or event_loop.waits_for_lock(own)
            stacks += [*map(event_loop.frames_of, event_loop.tasks_started_by(call)), own]
        frames = [frame for stack in stacks for frame in stack]
        file, line = channel.position(frames, in_libraries=channel.is_app)
        place = channel.users_place(frames)
        channel.outbox.append(
            Located(type="located", call=call, place=place, file=file, line=line, deadlock=deadlock)
        )

    def is_reusable(self) -> bool:
        """Whether the process is as good as new: it has only its first two threads, both idle."""
        idle = len(threads.waiting) == 2 and not self.main_jobs and not self.worker_jobs
        return idle and not channel.is_app and loader.imports_are_stateless()

    def _load(self, message: Load) -> None:
        call = message["call"]
        current_call.set(call)
        channel.path, channel.is_app = message["path"], bool(message["app"])
        watchdog.allow_seconds(watchdog.LOAD_SECONDS)
        threads.restart_numbering()
        output.reset_loggers()
        identity.become(message["parent"] or message["server"], message["seed"])
        try:
            before = identity.random_state()
            if app := message["app"]:
                self._module = apps.load(app, message["path"], message["url"])
            else:
                self._module = loader.run_file(message["path"], message["source"])
            # A package may have drawn an id for this server. Then no other may share the import.
            can_share = before == identity.random_state()
            if message["parent"]:
                identity.become_fork(message["server"], message["seed"])
            self._connect(call, message["url"], message["entry_points"])
        except BaseException as error:
            return _finish(error_message(call, error))
        functions = loader.functions(self._module)
        imports = loader.installed_imports() if can_share else []
        _finish({"type": "loaded", "call": call, "functions": functions, "imports": imports})

    def _connect(self, call: int, url: str, entry_points: list[str]) -> None:
        self._clients = {}
        if not (connect := getattr(self._module, "connect", None)):
            return
        if any(map(self._is_async, ["connect", *entry_points])):
            task = self._start_task(call, _call_in_loop(connect, url))
            threads.block(task.done)
            client = task.result()
        else:
            client = connect(url)
        self._clients = {False: client, True: client}

    def _client(self, *, is_async: bool) -> Any:
        """What `connect` returned, or else a stock client of the right kind."""
        if is_async not in self._clients:
            stock = redis.asyncio.Redis if is_async else redis.Redis
            self._clients[is_async] = stock(host=ADDRESS[0], port=ADDRESS[1])
        return self._clients[is_async]

    def _call(self, message: Call) -> None:
        call, name = message["call"], message["function"]
        current_call.set(call)
        on_result, on_error = _replies_to(message)
        try:
            value = self._apply(message, is_async=False)
            if inspect.iscoroutine(value):
                channel.quit(f"a coroutine came back: declare {name} with `async def`")
            _finish(on_result(call, value))
        except BaseException as error:
            _finish(on_error(call, error))

    async def _await(self, message: Call) -> None:
        call, (on_result, on_error) = message["call"], _replies_to(message)
        try:
            value = await self._apply(message, is_async=True)
            if inspect.iscoroutine(value):
                channel.quit(f"a coroutine came back: {message['function']} must `await` it")
            _finish(on_result(call, value))
        except BaseException as error:
            _finish(on_error(call, error))

    def _apply(self, message: Call, *, is_async: bool) -> Any:
        args, kwargs = message["args"], dict[str, Any]()
        if message.get("exact"):
            args, kwargs = exact.arguments(args[0], self._module)
        function = getattr(self._module, message["function"])
        return function(self._client(is_async=is_async), *args, **kwargs)

    def _start_task(self, call: int, coroutine: Coroutine[Any, Any, Any]) -> asyncio.Task[Any]:
        if not self._loop:
            self._loop = asyncio.SelectorEventLoop()  # even if the file has installed uvloop
            self._loop.set_task_factory(event_loop.new_task)
            threading.Thread(target=self._loop.run_forever, name="event loop").start()
        context = Context()
        context.run(current_call.set, call)
        # This is safe from another thread, because the loop's own is waiting.
        task = self._tasks[call] = self._loop.create_task(coroutine, context=context)
        task.add_done_callback(lambda _: self._tasks.pop(call))
        return task

    def _is_async(self, function: str) -> bool:
        return inspect.iscoroutinefunction(getattr(self._module, function, None))


async def _call_in_loop(function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    # A redis.asyncio client is awaitable too, but that is for its owner to do.
    return await result if inspect.iscoroutine(result) or asyncio.isfuture(result) else result


def _replies_to(message: Call) -> tuple[Callable[[int, Any], ToLab], Callable[[int, Any], ToLab]]:
    """How to report a result, and how to report an exception."""
    return (
        (exact.returned, exact.raised) if message.get("exact") else (result_message, error_message)
    )


def _finish(message: ToLab) -> None:
    output.flush()
    channel.outbox.append(message)
