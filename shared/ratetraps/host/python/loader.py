"""Runs the file under test as a module, and keeps track of what it imports."""

import inspect
import sys
import sysconfig
from functools import cache
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from ratetraps.host.python import identity
from ratetraps.protocol import MODULE_NAME

_STATELESS = {*sys.stdlib_module_names, "redis", "hiredis", "valkey"}
INSTALLED = (
    *(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")),
    str(Path(__file__).parents[2]),
)
host_modules: set[str] = set()  # those that were imported before any file asked for them
own_packages: set[str] = set()  # an app's, which each server must run, even if it is installed


def run_file(path: str, source: str) -> ModuleType:
    """The module can import its neighbours, by their own names or relative to its package."""
    root, package = Path(path).parent, list[str]()
    while (root / "__init__.py").exists():
        root, package = root.parent, [root.name, *package]
    folders = map(str, (Path(path).parent, root, Path.cwd()))
    sys.path[:0] = [folder for folder in folders if folder not in sys.path]
    module = ModuleType(".".join([*package, MODULE_NAME]))
    module.__file__, module.__package__ = path, ".".join(package)
    vars(module)["hash"] = identity.salted_hash
    sys.modules[module.__name__] = module
    exec(_compile(source, path), vars(module))
    return module


def functions(module: ModuleType) -> dict[str, int]:
    return {name: _arity(value) for name, value in vars(module).items() if callable(value)}


def installed_imports() -> list[str]:
    files = {name: getattr(sys.modules[name], "__file__", None) for name in _imports()}
    installed = [name for name, file in files.items() if str(file).startswith(INSTALLED)]
    return [name for name in installed if name.partition(".")[0] not in own_packages]


def imports_are_stateless() -> bool:
    """Whether running the file again would leave nothing behind from this run."""
    return _are_stateless(len(sys.modules))


@cache  # so that the modules are looked at only when their number has changed
def _are_stateless(_module_count: int) -> bool:
    return all(name.partition(".")[0] in _STATELESS for name in _imports())


def _imports() -> list[str]:
    return [n for n in sys.modules if n not in host_modules and not n.endswith(MODULE_NAME)]


@cache
def _compile(source: str, path: str) -> CodeType:
    return compile(source.encode("latin-1"), path, "exec", dont_inherit=True)


def _arity(function: Any) -> int:
    """How many positional arguments it can take; 99 for any number."""
    code = getattr(inspect.unwrap(function), "__code__", None)
    if not isinstance(code, CodeType) or code.co_flags & inspect.CO_VARARGS:
        return 99
    return code.co_argcount - inspect.ismethod(function)
