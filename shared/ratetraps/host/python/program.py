"""Runs the learner's file and calls its functions, as the lab orders."""

import asyncio
import inspect
import json
import os
import socket
import sys
import sysconfig
import traceback
from collections.abc import Callable
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NoReturn

import redis
import redis.asyncio

from ratetraps.host.python import clocks, guards, output
from ratetraps.host.python.channel import channel
from ratetraps.host.python.sockets import ADDRESS

URL = "redis://{}:{}".format(*ADDRESS)
_STATELESS = {*sys.stdlib_module_names, "redis", "hiredis"}
_INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]),
)
_always_there: set[str] = set()  # modules that no file asked for
_to_json = json.JSONEncoder(default=bool, skipkeys=True).encode


def warm_up() -> None:
    """Do once what every first connection would."""
    redis.Redis(*ADDRESS).connection_pool.make_connection()
    socket.getaddrinfo(*ADDRESS)
    _always_there.update(sys.modules)


def serve(descriptor: int) -> NoReturn:
    try:
        channel.attach(descriptor)
        guards.install()
        program = Program()
        while True:
            while not channel.order:
                program.idle()
            order, channel.order = channel.order, None
            ending = program.obey(order)
            channel.events.append(["end", *ending])
    finally:
        os._exit(1)  # a fork must never return into its parent's loop


class Program:
    def __init__(self) -> None:
        self._modules_checked = 0
        self._module = ModuleType("limiter")
        self._client: Any = None
        self._loop: asyncio.AbstractEventLoop | None = None

    def idle(self) -> None:
        """Wait for the lab. Meanwhile, tasks that a call left behind go on."""
        if self._loop:
            self._loop.run_forever()
        else:
            channel.wait(None)

    def obey(self, order: dict[str, Any]) -> tuple[bool, Any, str | None]:
        """Gives the result's truth, the result, and the error if there was one."""
        try:
            result = self._load(*order["load"]) if "load" in order else self._call(*order["call"])
            plain = json.loads(_to_json(result))
            return bool(result), plain, None
        except BaseException as error:
            return False, None, _describe(error)
        finally:
            if self._loop:
                channel.reusable = False
            elif len(sys.modules) != self._modules_checked:
                self._modules_checked = len(sys.modules)
                channel.reusable = all(n.partition(".")[0] in _STATELESS for n in self._imports())

    def _load(self, path: str, source: str, server: str) -> tuple[dict[str, int], list[str]]:
        guards.allow_seconds(guards.LOAD_SECONDS)
        clocks.become(server)
        output.forget()
        channel.path = path
        channel.mark()
        module = self._module = _new_module(Path(path))
        before = clocks.random_state()
        exec(_compile(source, path), vars(module))
        # A package may have drawn an id for this server. Then no other can inherit it by a fork.
        shareable = before == clocks.random_state()
        stock: Any = redis.Redis
        if inspect.iscoroutinefunction(getattr(module, "allow", None)):
            stock, self._loop = redis.asyncio.Redis, asyncio.new_event_loop()
        connect = getattr(module, "connect", lambda _: stock(host=ADDRESS[0], port=ADDRESS[1]))
        self._client = self._run(connect, URL)
        functions = {name: _arity(value) for name, value in vars(module).items() if callable(value)}
        files = {name: getattr(sys.modules[name], "__file__", None) for name in self._imports()}
        installed = [name for name, file in files.items() if str(file).startswith(_INSTALLED)]
        return functions, installed if shareable else []

    def _call(self, function: str, args: list[Any]) -> Any:
        guards.allow_seconds(guards.CALL_SECONDS)
        return self._run(getattr(self._module, function), self._client, *args)

    def _run(self, function: Callable[..., Any], *args: Any) -> Any:
        if self._loop:
            return self._loop.run_until_complete(_in_loop(function, *args))
        result = function(*args)
        if inspect.iscoroutine(result):
            channel.quit("a coroutine came back: declare allow with `async def`")
        return result

    def _imports(self) -> list[str]:
        return [n for n in sys.modules if n not in _always_there and n != self._module.__name__]


async def _in_loop(function: Callable[..., Any], *args: Any) -> Any:
    result = function(*args)
    # A redis.asyncio client is awaitable too, but that is for its owner to do.
    return await result if inspect.iscoroutine(result) or asyncio.isfuture(result) else result


def _new_module(path: Path) -> ModuleType:
    """A module that can import its neighbours, by their own names or relative to its package."""
    root, package = path.parent, list[str]()
    while (root / "__init__.py").exists():
        root, package = root.parent, [root.name, *package]
    folders = map(str, (path.parent, root, Path.cwd()))
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    module = ModuleType(".".join([*package, "__limiter__"]))
    module.__file__, module.__package__ = str(path), ".".join(package)
    vars(module)["hash"] = clocks.salted_hash
    sys.modules[module.__name__] = module
    return module


@cache
def _compile(source: str, path: str) -> CodeType:
    return compile(source.encode("latin-1"), path, "exec", dont_inherit=True)


def _arity(function: Any) -> int:
    """How many positional arguments it can take; 99 for any number."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if not isinstance(code, CodeType) or code.co_flags & inspect.CO_VARARGS:
        return 99
    return code.co_argcount - inspect.ismethod(function)


def _describe(error: BaseException) -> str:
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    place, message = channel.mark(frames), str(error)
    if isinstance(error, SyntaxError) and error.filename == channel.path:
        place, message = f"{Path(channel.path).name}, line {error.lineno}", error.msg
    if isinstance(error, SystemExit):
        channel.quit("calls sys.exit, which would stop the whole server", frames=frames)
    return f"{place}: {type(error).__name__}: {message[:400]}".removesuffix(": ")
