"""A trap is a folder. This module reads them, and holds the grading rule."""

import re
import runpy
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from ratetraps.lab import CannotJudge, Lab
from ratetraps.promises import PROMISES, Broken, Promise, Source, Subject, Verdict, judge
from ratetraps.promises.games import GAMES, Game

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed, and beside shared/ in a checkout.
TRAPS = _PACKAGE / "traps" if (_PACKAGE / "traps").is_dir() else _PACKAGE.parents[1] / "traps"


class CourseError(Exception):
    """The learner asked for something that is not there. The message says what to do."""


@dataclass(frozen=True)
class Trap:
    folder: Path
    title: str
    chapter: str
    bug: str
    promise: str
    also_keeps: list[str]
    hints: list[str]
    signatures: Sequence[str] = ("allow(redis, user, limit, period) -> bool",)

    @classmethod
    def read(cls, folder: Path) -> "Trap":
        return cls(folder, **tomllib.loads((folder / "trap.toml").read_text(encoding="utf-8")))

    @property
    def number(self) -> int:
        return int(self.folder.name.partition("_")[0].removeprefix("trap"))

    @property
    def name(self) -> str:
        return self.folder.name.partition("_")[2]

    @property
    def buggy(self) -> Path:
        return self.folder / "buggy.py"

    @property
    def fixed(self) -> Path:
        return self.folder / "fixed.py"

    @property
    def goal(self) -> str:
        return " ".join((self.required[self.promise].__doc__ or "").split())

    @property
    def game(self) -> Game | None:
        return GAMES.get(self.promise)

    @cached_property
    def required(self) -> dict[str, Promise]:
        """The grading rule: an answer keeps all of these. A trap's own promise has its basics."""
        if (own := self.folder / "promise.py").exists():
            return {self.promise: runpy.run_path(str(own))["promise"]}
        return {name: PROMISES[name] for name in ["basics", self.promise, *self.also_keeps]}

    def load(self, lab: Lab, path: Path) -> Subject:
        return Source.read(path, *self.signatures).load(lab)

    def grade(self, lab: Lab, path: Path, replay: str | None = None) -> Iterator[Verdict]:
        return judge(lab, lambda: self.load(lab, path), self.required, replay)

    def run_bug(self, lab: Lab, replay: str | None = None) -> Verdict:
        """Run the bug against the promise that it is meant to break."""
        own = {self.promise: self.required[self.promise]}
        return next(judge(lab, lambda: self.load(lab, self.buggy), own, replay))

    def judge_one(self, impl: Subject, promise: str) -> Verdict:
        return next(judge(impl.lab, lambda: impl, {promise: self.required[promise]}))

    def require(self, impl: Subject) -> None:
        """The grading rule as an assertion, with the trap's own promise first."""
        for name in sorted(self.required, key=lambda name: name != self.promise):
            verdict = self.judge_one(impl, name)
            if verdict.verdict == "broken":
                raise Broken(verdict.detail, name)
            if verdict.verdict == "unknown":
                raise CannotJudge(verdict.detail)


def red_and_green(
    lab: Lab, traps: list[Trap], replay: str | None = None
) -> Iterator[tuple[Verdict, list[Verdict]]]:
    """Each trap's bug against its own promise, and its fix against all that is required.

    Several traps end at the same fix. Nothing depends on luck, so each promise judges it once.
    """
    known: dict[tuple[bytes, Promise], Verdict] = {}
    for trap in traps:
        source = trap.fixed.read_bytes()
        new = {name: check for name, check in trap.required.items() if (source, check) not in known}
        for verdict in judge(lab, partial(trap.load, lab, trap.fixed), new):
            known[source, new[verdict.name]] = verdict
        yield trap.run_bug(lab, replay), [known[source, p] for p in trap.required.values()]


def all_traps() -> list[Trap]:
    return [Trap.read(file.parent) for file in sorted(TRAPS.glob("trap*/trap.toml"))]


def find_trap(name: str) -> Trap:
    """By 2, 02, trap2, double_spend, "double spend" or its exercise's path."""
    traps, wanted = all_traps(), re.sub(r"[- ]", "_", Path(name).stem.strip().lower())
    for trap in traps:
        if re.fullmatch(f"(trap_?)?0*{trap.number}(_{trap.name})?|{trap.name}", wanted):
            return trap
    raise CourseError(f"there is no trap {name!r}: give 1 to {len(traps)}, or see `ratetraps list`")
