"""A trap is a folder. This module reads them, and holds the grading rule."""

import re
import runpy
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Literal

from ratetraps.lab import CannotJudge, Lab
from ratetraps.lab.servers.node import node_command, packages_folder
from ratetraps.promises import PROMISES, Broken, Promise, Source, Subject, Verdict
from ratetraps.promises.check import Check
from ratetraps.promises.depth import Depth
from ratetraps.promises.fleet import SKEW_WITHOUT_DELAYS
from ratetraps.promises.games import GAMES, Game
from ratetraps.promises.judge import judge
from ratetraps.promises.outage import OUTAGE_WITHOUT_DEADLINE
from ratetraps.promises.promise import own_promise
from ratetraps.promises.workers import run_checks

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed, and beside shared/ in a checkout.
TRAPS = _PACKAGE / "traps" if (_PACKAGE / "traps").is_dir() else _PACKAGE.parents[1] / "traps"

Language = Literal["py", "ts"]  # also the suffix of its files
LANGUAGES: dict[Language, str] = {"py": "Python", "ts": "TypeScript"}
USUAL_SIGNATURE = {
    "py": "allow(redis, user, limit, period) -> bool",
    "ts": "allow(redis, user, limit, period): Promise<boolean>",
}


class CourseError(Exception):
    """The learner asked for something that is not there. The message says what to do."""


@dataclass(frozen=True)
class Trap:
    """A trap, as a learner of one language meets it."""

    folder: Path
    language: Language
    title: str
    chapter: str
    bug: str
    promise: str
    also_keeps: list[str]
    hints: list[str]
    signatures: Sequence[str]

    @classmethod
    def read(cls, folder: Path, language: Language = "py") -> "Trap":
        """The [ts] table of trap.toml holds what is different in TypeScript."""
        fields = tomllib.loads((folder / "trap.toml").read_text(encoding="utf-8"))
        in_typescript = fields.pop("ts", {})
        if language == "ts":
            fields |= in_typescript
        fields.setdefault("signatures", [USUAL_SIGNATURE[language]])
        return cls(folder, language, **fields)

    @property
    def number(self) -> int:
        return int(self.folder.name.partition("_")[0].removeprefix("trap"))

    @property
    def name(self) -> str:
        return self.folder.name.partition("_")[2]

    @property
    def label(self) -> str:
        """What a command calls it."""
        return str(self.number)

    @property
    def stem(self) -> str:
        """The name of its exercise, without the suffix."""
        return self.folder.name

    @property
    def buggy(self) -> Path:
        return self.folder / f"buggy.{self.language}"

    @property
    def fixed(self) -> Path:
        return self.folder / f"fixed.{self.language}"

    @property
    def goal(self) -> str:
        return self.required[self.promise].goal

    @cached_property
    def game(self) -> Game | None:
        if (own := self.folder / "game.py").exists():
            game: Game = runpy.run_path(str(own))["GAME"]
            return game
        # A bug that needs its trap's own search is out of reach of the promise's usual game.
        return None if (self.folder / "search.py").exists() else GAMES.get(self.promise)

    @cached_property
    def required(self) -> dict[str, Promise]:
        """The grading rule: an answer keeps all of these. A trap's own promise has its basics."""
        if (self.folder / "promise.py").exists():
            return {self.promise: own_promise(self.folder)}
        required = {name: PROMISES[name] for name in ["basics", self.promise, *self.also_keeps]}
        if "outage" in required and "stall" not in required:
            required["outage"] = OUTAGE_WITHOUT_DEADLINE
        if "skew" in required:
            required["skew"] = SKEW_WITHOUT_DELAYS
        if (self.folder / "search.py").exists():
            required[self.promise] = own_promise(self.folder, required[self.promise])
        return required

    def source(self, path: Path) -> Source:
        return Source.read(path, *self.signatures)

    def load(self, lab: Lab, path: Path) -> Subject:
        return self.source(path).load(lab)

    def check(self, path: Path, promise: str) -> Check:
        return Check(self.source(path), promise, self.required[promise], depth=self._depth(promise))

    def _depth(self, promise: str) -> Depth:
        return Depth.FULL if promise == self.promise else Depth.USUAL

    def grade(self, lab: Lab, path: Path, replay: str | None = None) -> Iterator[Verdict]:
        read = partial(self.source, path)
        return judge(lab, read, self.required, replay, scenes_first=True, depth=self._depth)

    def run_bug(self, lab: Lab, replay: str | None = None) -> Verdict:
        """Run the bug against the promise that it is meant to break."""
        own = {self.promise: self.required[self.promise]}
        return next(judge(lab, partial(self.source, self.buggy), own, replay))

    def require(self, impl: Subject) -> None:
        """The grading rule as an assertion, with the trap's own promise first."""
        for name in sorted(self.required, key=lambda name: name != self.promise):
            check = self.check(impl.program.path, name)
            is_fix = impl.program.path == self.fixed
            verdict = next(_judge_once(impl.lab, [check])) if is_fix else check.run(impl.lab)
            if verdict.verdict == "broken":
                raise Broken(verdict.detail, name, rows=verdict.trace)
            if verdict.verdict == "unknown":
                raise CannotJudge(verdict.detail)


def red_and_green(
    lab: Lab, traps: list[Trap], replay: str | None = None, *, in_full: bool = True
) -> Iterator[tuple[Verdict, list[Verdict]]]:
    """Each trap's bug against its own promise, and its fix against all that is required.

    Unless it is `in_full`, the search runs only for the promise that the trap teaches, and only its
    short scenarios do.
    """
    checks = []
    for trap in traps:
        checks += [] if replay else [trap.check(trap.buggy, trap.promise)]
        for name in trap.required:
            check = trap.check(trap.fixed, name)
            overview = Depth.OVERVIEW if name == trap.promise else Depth.SCENES
            checks.append(check if in_full else replace(check, depth=overview))
    verdicts = _judge_once(lab, checks)
    for trap in traps:
        bug = trap.run_bug(lab, replay) if replay else next(verdicts)
        yield bug, [next(verdicts) for _ in trap.required]


_Judged = tuple[str, bytes, Promise, Depth]  # it starts with the backend and the source
_verdicts: dict[_Judged, Verdict] = {}


def _judge_once(lab: Lab, checks: list[Check]) -> Iterator[Verdict]:
    """Several traps end at the same fix. Nothing depends on luck, so a promise judges it once."""
    keys = [(lab.backend.name, c.source.program.source, c.promise, c.depth) for c in checks]
    new: dict[_Judged, Check] = {}
    for key, check in zip(keys, checks, strict=True):
        if key not in _verdicts:
            new.setdefault(key, check)
    verdicts = run_checks(lab, list(new.values()))
    for key in keys:
        if key not in _verdicts:
            _verdicts[key] = next(verdicts)
        yield _verdicts[key]


def require_tools(language: Language) -> None:
    """Say once what is missing, before each trap fails for the want of it."""
    if language == "ts":
        node_command()
        if not packages_folder(TRAPS):
            raise CourseError(
                "the TypeScript traps need ioredis: run `npm install` in your clone of ratetraps, "
                "or `ratetraps init --lang ts` and then `npm install` in exercises/"
            )


def all_traps(language: Language = "py") -> list[Trap]:
    """Those whose bug can exist in that language."""
    bugs = sorted(TRAPS.glob(f"trap*/buggy.{language}"))
    return [Trap.read(bug.parent, language) for bug in bugs]


def find_trap(name: str, language: Language = "py") -> Trap:
    """By 2, 02, trap2, double_spend, "double spend" or its exercise's path."""
    traps, wanted = all_traps(), re.sub(r"[- ]", "_", Path(name).stem.strip().lower())
    for trap in traps:
        if re.fullmatch(f"(trap_?)?0*{trap.number}(_{trap.name})?|{trap.name}", wanted):
            if (found := Trap.read(trap.folder, language)).buggy.exists():
                return found
            raise CourseError(f"trap {trap.number}'s bug cannot exist in {LANGUAGES[language]}")
    raise CourseError(f"there is no trap {name!r}: give 1 to {len(traps)}, or see `ratetraps list`")
