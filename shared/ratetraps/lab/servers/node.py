"""Finds Node.js, and the npm packages that a file needs."""

import shutil
from pathlib import Path

from ratetraps.lab.errors import CannotJudge

_CLIENTS = ("ioredis", "redis")


def node_command() -> str:
    if not (node := shutil.which("node")):
        raise CannotJudge(
            "this needs Node.js 20.6 or later: `brew install node`, `apt install nodejs npm`, "
            "or see https://nodejs.org"
        )
    return node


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
