"""The build track: one algorithm, grown from an almost empty file through stages.

track/ holds the stages' texts, the file to start from, and a solution for each algorithm.
"""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

from ratetraps.course.traps import USUAL_SIGNATURE, CourseError, Language
from ratetraps.lab import CannotJudge, Lab
from ratetraps.promises import PROMISES, Promise, Source, Verdict, exit_status
from ratetraps.promises.check import Check
from ratetraps.promises.judge import judge

TRACK = Path(__file__).parent / "track"
ALGORITHMS = ["fixed-window", "token-bucket", "sliding-log", "sliding-counter"]


@dataclass(frozen=True)
class Stage:
    number: int
    name: str
    brief: str
    hints: list[str]
    promises: dict[str, Promise]
    traps: dict[str, int]  # the trap that teaches each promise


@dataclass(frozen=True)
class Build:
    """One algorithm's track, as a learner of one language meets it."""

    name: str
    language: Language
    chapter = "The build track"

    @property
    def label(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return self.name.replace("-", " ")

    @property
    def stem(self) -> str:
        return f"build_{self.name.replace('-', '_')}"

    @property
    def blank(self) -> Path:
        return TRACK / f"blank.{self.language}"

    @property
    def fixed(self) -> Path:
        return TRACK / f"{self.name.replace('-', '_')}.{self.language}"

    @property
    def limitation(self) -> str:
        """What this algorithm cannot keep, if anything."""
        return str(_texts()["algorithm"][self.name].get("limitation", ""))

    @property
    def stages(self) -> list[Stage]:
        # late: most commands never need it

        from ratetraps.promises.conformance import MODELS  # which no trap needs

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

    def stage_of(self, promise: str) -> Stage:
        for stage in self.stages:
            if promise in stage.promises:
                return stage
        names = [name for stage in self.stages for name in stage.promises]
        raise CannotJudge(f"a replay string starts with one of: {', '.join(names)}")

    def check(self, path: Path, promise: str) -> Check:
        source = Source.read(path, USUAL_SIGNATURE[self.language])
        return Check(source, promise, self.stage_of(promise).promises[promise])

    def stages_passed(self, verdicts: list[Verdict]) -> int:
        """How many in a row, from the first."""
        kept = {verdict.name for verdict in verdicts if verdict.verdict == "kept"}
        unpassed = (stage.number - 1 for stage in self.stages if not kept >= set(stage.promises))
        return next(unpassed, len(self.stages))

    def grade(
        self, lab: Lab, path: Path, replay: str | None = None, *, every_stage: bool = False
    ) -> Iterator[Verdict]:
        """Stage by stage. Unless `every_stage`, it ends with the first that does not pass."""
        # Read once, so that a save in mid-run cannot mix two versions.
        read = cache(partial(Source.read, path, USUAL_SIGNATURE[self.language]))
        stages = [self.stage_of(replay.partition(":")[0])] if replay else self.stages
        for stage in stages:
            verdicts = []
            for verdict in judge(lab, read, stage.promises, replay, scenes_first=True):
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
