"""Stops the database drivers that connect from C, where the guard on sockets cannot see them."""

import sys
from importlib.machinery import ModuleSpec, PathFinder
from operator import attrgetter
from types import ModuleType
from typing import Any

from ratetraps.host.python.sockets import forbid_connection

# Each package, with what it connects to and the functions that do so.
_DRIVERS = {
    "psycopg2": ("PostgreSQL", ["_connect"]),
    "psycopg": ("PostgreSQL", ["connect", "Connection.connect", "AsyncConnection.connect"]),
    "MySQLdb": ("MySQL", ["connect", "Connect", "Connection"]),
}


class Finder:
    """An import hook, which replaces those functions as soon as their package has run."""

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        if name not in _DRIVERS or not (spec := PathFinder.find_spec(name, path)):
            return None
        loader: Any = spec.loader
        run = loader.exec_module

        def run_and_guard(module: ModuleType) -> None:
            run(module)
            database, functions = _DRIVERS[name]
            for function in functions:
                owner, _, attribute = function.rpartition(".")
                holder = attrgetter(owner)(module) if owner else module
                setattr(holder, attribute, lambda *_, **__: forbid_connection(database))

        loader.exec_module = run_and_guard
        return spec


def install() -> None:
    sys.meta_path.insert(0, Finder())
