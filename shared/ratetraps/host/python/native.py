"""Replaces the parts of well-known packages that work from C, where the guards cannot see them."""

import _posixsubprocess
import asyncio
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any, NoReturn

from ratetraps.host.python.channel import channel
from ratetraps.host.python.guards import PROGRAM
from ratetraps.host.python.sockets import forbid_connection


def _connects_to(database: str, *functions: str) -> dict[str, Callable[..., object]]:
    return dict.fromkeys(functions, lambda *_, **__: forbid_connection(database))


# Each package, with what takes the place of some of its attributes.
_REPLACEMENTS: dict[str, dict[str, Callable[..., object]]] = {
    "psycopg2": _connects_to("PostgreSQL", "_connect"),
    "psycopg": _connects_to(
        "PostgreSQL", "connect", "Connection.connect", "AsyncConnection.connect"
    ),
    "MySQLdb": _connects_to("MySQL", "connect", "Connect", "Connection"),
    # An app that asks for uvloop runs on asyncio's own loop, whose sockets and clock are the lab's.
    "uvloop": {"Loop": asyncio.SelectorEventLoop},
}


class Finder:
    """An import hook, which replaces those attributes as soon as their package has run."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _REPLACEMENTS or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        run = loader.exec_module

        def run_and_replace(module: ModuleType) -> None:
            run(module)
            for dotted_name, replacement in _REPLACEMENTS[name].items():
                owner, _, attribute = dotted_name.rpartition(".")
                setattr(attrgetter(owner)(module) if owner else module, attribute, replacement)

        loader.exec_module = run_and_replace
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
    _posixsubprocess.fork_exec = lambda *_: channel.quit(PROGRAM)  # multiprocessing calls it
    asyncio.AbstractEventLoop.__init_subclass__ = classmethod(_forbid_native_loop)  # type: ignore[assignment, method-assign]


def _forbid_native_loop(loop_class: Any) -> None:
    """Any other loop that does not build on asyncio's has sockets and a clock of its own."""

    def stop(*_: object) -> NoReturn:
        package = loop_class.__module__.partition(".")[0]
        channel.quit(
            f"starts an event loop of {package}, which the lab cannot control. Use asyncio's"
        )

    if not issubclass(loop_class, asyncio.BaseEventLoop):
        loop_class.__new__ = stop
