"""Finds Node.js, and the npm packages that a file needs."""

import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

from ratetraps.lab.errors import CannotJudge

_CLIENTS = ("ioredis", "redis")
_OLDEST = (20, 6)
_NEEDS_NODE = "this needs Node.js {}.{} or later".format(*_OLDEST)
_HOW_TO_INSTALL = "Get it from https://nodejs.org, or with `brew install node`"


def node_command() -> str:
    if not (node := shutil.which("node")):
        raise CannotJudge(f"{_NEEDS_NODE}. {_HOW_TO_INSTALL}")
    version = _version_of(node)
    if version and version < _OLDEST:
        found = ".".join(map(str, version))
        raise CannotJudge(f"{_NEEDS_NODE}, and yours is {found}. {_HOW_TO_INSTALL}")
    return node


@cache
def _version_of(node: str) -> tuple[int, ...]:
    """Empty if Node does not run. Starting a server then shows why."""
    answer = subprocess.run([node, "--version"], capture_output=True, text=True).stdout
    return tuple(map(int, re.findall(r"\d+", answer)[:3]))


def packages_folder(file: Path) -> Path | None:
    """The nearest node_modules that has a Redis client.

    A file with none above it, such as a trap of an installed ratetraps, borrows the packages of
    ./exercises or of the current folder.
    """
    for folder in (file.resolve().parent, Path.cwd() / "exercises"):
        for above in (folder, *folder.parents):
            if any((above / "node_modules" / client).is_dir() for client in _CLIENTS):
                return above / "node_modules"
    return None
