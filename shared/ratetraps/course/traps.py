"""A trap is a folder. This module reads them, and holds the grading rule."""

import difflib
import re
import tomllib
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise
from pathlib import Path

from ratetraps.course.exercise import (
    LANGUAGES,
    USUAL_SIGNATURE,
    CourseError,
    Exercise,
    Language,
    Stage,
)
from ratetraps.course.games import GAMES, Game
from ratetraps.lab import CannotJudge, Lab
from ratetraps.lab.servers.node import node_command, packages_folder
from ratetraps.promises.registry import OWN_PROMISES, PROMISES
from ratetraps.search.check import DEFAULT_SEARCH, Check, SearchOptions
from ratetraps.search.grading import grade
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict
from ratetraps.search.workers import run_checks
from ratetraps.subject.broken import Broken
from ratetraps.subject.file import Source, Subject

_PACKAGE = Path(__file__).parents[1]
# Inside the package when installed, and beside shared/ in a checkout.
TRAPS = _PACKAGE / "traps" if (_PACKAGE / "traps").is_dir() else _PACKAGE.parents[1] / "traps"

# A rule or an example, and the first trap whose exercise is held to it. The earlier lessons have
# not taught what it needs. An audit and the build track are held to all of them.
REQUIRED_FROM = {
    "delayed_command": 11,
    "answers_in_time": 15,
    "hot_key": 29,
    "random_pauses": 29,
    "requests_wait_side_by_side": 30,
}


@dataclass
class Trap(Exercise):
    """A trap, as a learner of one language meets it."""

    folder: Path
    language: Language
    number: int
    name: str
    title: str
    chapter: str
    bug: str
    promise: str
    also_keeps: list[str]
    hints: list[str]
    signatures: Sequence[str]
    game: Game | None
    core: bool = False
    quick_for_the_fix: bool = False  # in `require`, its own fix runs only the quick examples

    @classmethod
    def read(cls, folder: Path, language: Language = "py") -> "Trap":
        """The [ts] table of trap.toml holds what is different in TypeScript."""
        for name in ("trap.toml", "README.md", "buggy.py", "fixed.py"):
            if not (folder / name).is_file():
                raise CourseError(f"the trap folder {folder.name} has no {name}")
        number, _, name = folder.name.removeprefix("trap").partition("_")
        try:
            fields = tomllib.loads((folder / "trap.toml").read_text(encoding="utf-8-sig"))
            in_typescript = fields.pop("ts", {})
            fields |= in_typescript if language == "ts" else {}
            fields.setdefault("signatures", [USUAL_SIGNATURE[language]])
            fields["game"] = GAMES.get(fields.get("game", fields.get("promise", "")))
            trap = cls(folder, language, int(number), name, **fields)
        except (ValueError, TypeError) as error:  # bad TOML, or a field is missing or misspelt
            problem = str(error).removeprefix("Trap.__init__() ")
            raise CourseError(f"{folder.name}/trap.toml: {problem}") from None
        for promise in [trap.promise, *trap.also_keeps]:
            if promise not in PROMISES | OWN_PROMISES:
                raise CourseError(f"{folder.name}/trap.toml: there is no promise {promise!r}")
        return trap

    @property
    def label(self) -> str:
        return str(self.number)

    @property
    def kind(self) -> str:
        return f"trap {self.number}"

    @property
    def stem(self) -> str:
        return self.folder.name

    @property
    def introduction(self) -> str:
        return self.goal

    @property
    def start(self) -> Path:
        return self.buggy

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
    def required(self) -> dict[str, Promise]:
        """The grading rule: an answer keeps all of these. A trap's own promise has its basics."""
        if self.promise not in PROMISES:
            return {self.promise: OWN_PROMISES[self.promise]}
        return {name: self._as_taught(name) for name in ["basics", self.promise, *self.also_keeps]}

    def _as_taught(self, promise: str) -> Promise:
        """Without the parts that only later lessons teach."""
        untaught = [name for name, first in REQUIRED_FROM.items() if self.number < first]
        return PROMISES[promise].without(untaught)

    def header(self) -> list[str]:
        return [
            f"Trap {self.number}: {self.title}",
            f"Goal: {self.goal}",
            *(f"Define: {signature}" for signature in self.signatures),
            f"Check your answer: ratetraps check {self.number}",
        ]

    def hints_at(self, stage: Stage | None) -> list[str]:
        return self.hints

    def solution(self) -> list[str]:
        texts = (path.read_text(encoding="utf-8").splitlines() for path in (self.buggy, self.fixed))
        before, after = texts
        names = self.buggy.name, self.fixed.name
        return list(difflib.unified_diff(before, after, *names, n=2, lineterm=""))

    def when_solved(self) -> list[str]:
        return [
            f"Trap {self.number} is solved.",
            f"For other fixes and what they cost: ratetraps lesson {self.number} --answers",
        ]

    def source(self, path: Path) -> Source:
        return Source.read(path, *self.signatures)

    def load(self, lab: Lab, path: Path) -> Subject:
        return self.source(path).load(lab)

    def check(self, path: Path, promise: str) -> Check:
        return Check(self.source(path), promise, self.required[promise])

    def grade(
        self,
        lab: Lab,
        path: Path,
        replay: str | None = None,
        options: SearchOptions = DEFAULT_SEARCH,
    ) -> Iterator[Verdict]:
        read = partial(self.source, path)
        return grade(lab, read, self.required, replay, options, quick_first=True)

    def later_bug(self, lab: Lab, path: Path) -> Verdict | None:
        """A later trap's promise that the answer breaks, and this trap's own fix keeps."""
        later = [t.promise for t in all_traps() if t.number > self.number and t.promise in PROMISES]
        for name in dict.fromkeys(later if self.promise in PROMISES else []):
            answer = Check(self.source(path), name, self._as_taught(name), quick=True)
            fix = replace(answer, source=self.source(self.fixed))
            if name not in self.required and answer.fails(lab) and not fix.fails(lab):
                return answer.run(lab)
        return None

    def run_bug(self, lab: Lab, replay: str | None = None) -> Verdict:
        """Run the bug against the promise that it is meant to break."""
        own = {self.promise: self.required[self.promise]}
        return next(grade(lab, partial(self.source, self.buggy), own, replay or self.promise))

    def require(self, impl: Subject) -> None:
        """The grading rule as an assertion, with the trap's own promise first."""
        for name in sorted(self.required, key=lambda name: name != self.promise):
            check = self.check(impl.program.path, name)
            is_fix = impl.program.path == self.fixed
            check = replace(check, quick=is_fix and self.quick_for_the_fix)
            verdict = next(_judge_once(impl.lab, [check])) if is_fix else check.run(impl.lab)
            if verdict.verdict == "broken":
                raise Broken(verdict.detail, name, rows=verdict.trace)
            if verdict.verdict == "unknown":
                raise CannotJudge(verdict.detail)


def red_and_green(
    lab: Lab, traps: list[Trap], replay: str | None = None, *, in_full: bool = True
) -> Iterator[tuple[Verdict, list[Verdict]]]:
    """Each trap's bug against its own promise, and its fix against all that is required.

    Unless it is `in_full`, the fixes run only the quick examples.
    """
    checks = []
    for trap in traps:
        checks += [] if replay else [trap.check(trap.buggy, trap.promise)]
        checks += [replace(trap.check(trap.fixed, n), quick=not in_full) for n in trap.required]
    verdicts = _judge_once(lab, checks)
    for trap in traps:
        bug = trap.run_bug(lab, replay) if replay else next(verdicts)
        yield bug, [next(verdicts) for _ in trap.required]


_verdicts: dict[Hashable, Verdict] = {}


def _judge_once(lab: Lab, checks: list[Check]) -> Iterator[Verdict]:
    """Several traps end at the same fix. Nothing depends on luck, so a promise judges it once."""

    def key(check: Check) -> Hashable:
        parts = *check.promise.rules, *check.promise.quick_examples, *check.promise.examples
        return lab.backend.name, check.source.program.source, parts, check.quick

    new: dict[Hashable, Check] = {}
    for check in checks:
        if key(check) not in _verdicts:
            new.setdefault(key(check), check)
    verdicts = run_checks(lab, list(new.values()))
    for check in checks:
        if key(check) not in _verdicts:
            _verdicts[key(check)] = next(verdicts)
        yield _verdicts[key(check)]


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
    # Git leaves the folder of a removed trap behind, with only __pycache__ in it.
    folders = sorted({file.parent for file in TRAPS.glob("trap[0-9]*_*/[!.]*.*")})
    traps = [Trap.read(folder, language) for folder in folders]
    for earlier, trap in pairwise(traps):
        if earlier.number == trap.number:
            raise CourseError(f"{earlier.stem} and {trap.stem} have the same number")
    return [trap for trap in traps if trap.buggy.exists()]


def find_trap(name: str, language: Language = "py") -> Trap:
    """By 2, 02, trap2, double_spend, "double spend" or its exercise's path."""
    traps, wanted = all_traps(), re.sub(r"[- ]", "_", Path(name).stem.strip().lower())
    for trap in traps:
        if re.fullmatch(f"(trap_?)?0*{trap.number}(_{trap.name})?|{trap.name}", wanted):
            if (found := Trap.read(trap.folder, language)).buggy.exists():
                return found
            raise CourseError(f"trap {trap.number}'s bug cannot exist in {LANGUAGES[language]}")
    raise CourseError(
        f"there is no trap {name!r}: give 1 to {traps[-1].number}, or see `ratetraps list`"
    )
