"""A promise is checked in two stages: hand-written scenes, and then a search."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from ratetraps.lab import Lab
from ratetraps.promises.search import Search
from ratetraps.promises.subject import Subject


@dataclass(frozen=True, eq=False)
class Promise:
    """`scenes` raises Broken, or returns what it tried. Its docstring is an exercise's goal. A
    promise that no trap teaches may have none."""

    scenes: Callable[[Lab, Subject], str] | None
    searches: tuple[Search, ...] = ()

    @property
    def goal(self) -> str:
        return " ".join((self.scenes.__doc__ or "").split())

    def run_scenes(self, lab: Lab, subject: Subject) -> str:
        return self.scenes(lab, subject) if self.scenes else ""


@dataclass(frozen=True, eq=False)
class OwnPromise(Promise):
    """A trap's own, from the files in its folder, or a `common` one with the trap's searches."""

    folder: Path = Path()
    common: Promise | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return own_promise, (self.folder, self.common)  # a worker reads the files itself


@cache
def own_promise(folder: Path, common: Promise | None = None) -> Promise:
    base = common or Promise(runpy.run_path(str(folder / "promise.py"))["promise"])
    search = folder / "search.py"
    searches = runpy.run_path(str(search))["SEARCHES"] if search.exists() else ()
    return OwnPromise(base.scenes, (*searches, *base.searches), folder, common)
