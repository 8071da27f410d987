"""The build track: one algorithm, grown from an almost empty file through stages.

track/ holds the stages' texts, the file to start from, and a solution for each algorithm.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from ratetraps.course.exercise import USUAL_SIGNATURE, CourseError, Exercise, Language, Stage
from ratetraps.lab import Lab
from ratetraps.promises.registry import PROMISES
from ratetraps.search.check import DEFAULT_SEARCH, Check, SearchOptions
from ratetraps.search.grading import grade
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.subject.file import Source

TRACK = Path(__file__).parent / "track"
ALGORITHMS = ["fixed-window", "token-bucket", "sliding-log", "sliding-counter"]


@dataclass
class Build(Exercise):
    """One algorithm's track, as a learner of one language meets it."""

    name: str
    language: Language
    chapter = "The build track"
    promise = "model"
    kind = "build"
    introduction = ""  # each stage has a brief instead

    def __post_init__(self) -> None:
        self.number, self.title = ALGORITHMS.index(self.name) + 1, self.name.replace("-", " ")

    @property
    def label(self) -> str:
        return self.name

    @property
    def stem(self) -> str:
        return f"build_{self.name.replace('-', '_')}"

    @property
    def start(self) -> Path:
        return TRACK / f"blank.{self.language}"

    @property
    def fixed(self) -> Path:
        return TRACK / f"{self.name.replace('-', '_')}.{self.language}"

    @cached_property
    def stages(self) -> list[Stage]:
        from ratetraps.promises.model import MODELS  # here, since no trap needs it

        own, stages = _texts()["algorithm"][self.name], []
        promises = PROMISES | {"model": MODELS[self.name]}
        for number, fields in enumerate(_texts()["stage"], 1):
            fields = fields | fields.get(self.language, {})
            brief, hints, traps = fields["brief"], fields["hints"], fields["promises"]
            if number == 1:
                brief, hints = f"{own['brief']}\n\n{brief}", own["hints"]
                traps = {"model": own["trap"]}
            traps = {name: traps[name] for name in traps if name not in own.get("cannot_keep", [])}
            required = {name: promises[name] for name in traps}
            stages.append(Stage(number, fields["name"], brief, hints, required, traps))
        return stages

    def header(self) -> list[str]:
        return [
            f"Build a {self.title}, in {len(self.stages)} stages.",
            f"See your stage and check your answer: ratetraps build {self.name}",
        ]

    def hints_at(self, stage: Stage | None) -> list[str]:
        return (stage or self.stages[0]).hints

    def solution(self) -> list[str]:
        return self.fixed.read_text(encoding="utf-8").splitlines()

    def when_solved(self) -> list[str]:
        limitation: str = _texts()["algorithm"][self.name].get("limitation", "")
        return [
            f"Your {self.title} passes every stage.",
            *limitation.splitlines(),
            f"To compare it with another: ratetraps solution {self.name}",
        ]

    def check(self, path: Path, promise: str) -> Check:
        source = Source.read(path, USUAL_SIGNATURE[self.language])
        return Check(source, promise, self.stage_of(promise).promises[promise])

    def grade(
        self,
        lab: Lab,
        path: Path,
        replay: str | None = None,
        options: SearchOptions = DEFAULT_SEARCH,
        *,
        every_stage: bool = False,
    ) -> Iterator[Verdict]:
        """Stage by stage. Unless `every_stage`, it ends with the first that does not pass."""
        # Read once, so that a save in mid-run cannot mix two versions.
        read = cache(partial(Source.read, path, USUAL_SIGNATURE[self.language]))
        stages = [self.stage_of(replay.partition(":")[0])] if replay else self.stages
        for stage in stages:
            verdicts = []
            for verdict in grade(lab, read, stage.promises, replay, options, quick_first=True):
                verdicts.append(verdict)
                yield verdict
            if exit_status(verdicts) and not every_stage:
                return
            if stage.number == 1 and verdicts[0].verdict == "unknown":
                # Such as an endless loop, which would take as long to stop in each later promise.
                later = [name for stage in stages[1:] for name in stage.promises]
                yield from (Verdict(name, "unknown", verdicts[0].detail) for name in later)
                return


def all_builds(language: Language = "py") -> list[Build]:
    return [Build(name, language) for name in ALGORITHMS]


def algorithm_named(name: str) -> str | None:
    """By token-bucket, token_bucket, "token bucket" or its exercise's path."""
    wanted = re.sub(r"[_ ]", "-", Path(name).stem.strip().lower()).removeprefix("build-")
    return wanted if wanted in ALGORITHMS else None


def require_algorithm(name: str) -> str:
    if not (algorithm := algorithm_named(name)):
        raise CourseError(f"there is no algorithm {name!r}: give one of {', '.join(ALGORITHMS)}")
    return algorithm


@cache
def _texts() -> dict[str, Any]:
    return tomllib.loads((TRACK / "track.toml").read_text(encoding="utf-8"))
