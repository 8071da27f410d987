"""Loads an ASGI or WSGI app in place of a file, and gives it the functions that the lab calls."""

import importlib
import inspect
import os
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from ratetraps.host.python import loader
from ratetraps.host.python.asgi import AsgiServer
from ratetraps.host.python.wsgi import WsgiServer
from ratetraps.protocol import App


def load(app: App, path: str, url: str) -> ModuleType:
    _pin_variable(app["redis_env"], url)
    sys.path.insert(0, app["folder"])
    name, _, attribute = app["name"].partition(":")
    loader.own_packages.add(name.partition(".")[0])
    found = eval(attribute, vars(_import(name, Path(path))))  # a name, or a call of a factory
    if inspect.isfunction(found) and not _required_arguments(found):
        found = found()
    if not callable(found):
        raise TypeError(f"{app['name']} is a {type(found).__name__}, not an ASGI or WSGI app")
    server = AsgiServer(found) if _is_asgi(found) else WsgiServer(found)

    def imports(_client: object) -> list[str]:
        # Even those that draw a random id, as FastAPI does. Workers that are forked share it too.
        return loader.installed_imports()

    module = ModuleType("app")
    vars(module).update(connect=server.start, request=server.request, imports=imports)
    return module


def _is_asgi(app: Any) -> bool:
    """ASGI takes (scope, receive, send), and WSGI takes (environ, start_response)."""
    if inspect.iscoroutinefunction(app) or inspect.iscoroutinefunction(app.__call__):
        return True
    return _required_arguments(app) == 3


def _required_arguments(function: Any) -> int:
    parameters = inspect.signature(function).parameters.values()
    return sum(parameter.default is parameter.empty for parameter in parameters)


def _import(name: str, path: Path) -> ModuleType:
    """`import` would take a dot in the file's name, as in app.v2.py, for a package."""
    if "." not in path.stem:
        return importlib.import_module(name)
    return loader.run_file(str(path), path.read_bytes().decode("latin-1"))


def _pin_variable(name: str, value: str) -> None:
    """Set an environment variable for good, so that a .env file cannot override it."""

    class Environment(type(os.environ)):  # type: ignore[misc]
        def __setitem__(self, key: str, new: str) -> None:
            super().__setitem__(key, value if key == name else new)

    os.environ.__class__ = Environment
    os.environ[name] = value
