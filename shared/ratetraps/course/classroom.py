"""Grades many learners' folders. It reads their answers, and writes nothing."""

import os
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from ratetraps.course import exercises
from ratetraps.course.exercise import CourseError, Exercise
from ratetraps.course.starters import is_starter
from ratetraps.lab import CannotJudge, Lab, Program
from ratetraps.lab.servers.node import packages_folder
from ratetraps.search.verdict import Verdict
from ratetraps.search.workers import run_checks

Status = Literal["solved", "broken", "unknown", "missing"]
_BEST_FIRST = ("solved", "broken", "unknown", "missing")


class Result(NamedTuple):
    status: Status
    file: Path | None = None
    promise: str | None = None  # the one that is broken, or could not be judged
    detail: str = ""
    stages: int | None = None  # how many of a build's have passed
    untouched: bool = False  # it is broken, and still the file that `init` wrote


@dataclass
class Learner:
    name: str
    folder: Path  # where the answers are
    answers: list[Exercise]
    results: dict[str, Result] = field(default_factory=dict)  # by each exercise's label

    @property
    def solved(self) -> int:
        return sum(result.status == "solved" for result in self.results.values())


@dataclass(frozen=True)
class Answer:
    """One file to grade, in any lab. Its verdict is the one that decides."""

    exercise: Exercise
    path: Path

    def run(self, lab: Lab) -> Verdict:
        try:
            self._read()
            verdicts = list(self.exercise.grade(lab, self.path))
        except CannotJudge as error:
            return Verdict("", "unknown", str(error))
        except Exception as error:  # whatever one file does to the lab, the others get a result
            return Verdict("", "unknown", f"the lab failed on this file: {error!r}")
        worst = min(verdicts, key=lambda v: ("broken", "unknown", "kept").index(v.verdict))
        return Verdict(worst.name, worst.verdict, worst.detail)

    def identity(self) -> Hashable:
        """Many learners hand in the same file, such as an untouched one. It needs grading once,
        unless it may read a neighbour or has packages of its own."""
        try:
            source = self._read()
            neighbours = [path.stem for path in self.path.parent.iterdir() if path != self.path]
        except (CannotJudge, OSError):
            return self.path
        if "node_modules" in neighbours or any(os.fsencode(name) in source for name in neighbours):
            return self.path
        has_packages = self.exercise.language == "ts" and packages_folder(self.path)
        return self.path.name, source, has_packages, "package" in neighbours

    def _read(self) -> bytes:
        if not self.path.is_file():  # reading a named pipe would never end
            raise CannotJudge(f"{self.path.name} is not a file that can be read")
        if self.exercise.language == "ts" and not packages_folder(self.path):
            raise CannotJudge(
                "TypeScript needs ioredis: where you grade, run `ratetraps init --lang ts`, and "
                "then `npm install` in exercises/"
            )
        return Program.read(self.path).source


class Classroom:
    """Its exercises are those that any learner has a file for."""

    def __init__(self, folders: Sequence[Path]) -> None:
        for folder in folders:
            if not os.path.lexists(folder):
                raise CourseError(f"there is no folder {folder}")
        places = [*dict.fromkeys(map(_answers_folder, folders))]
        self.learners = [
            Learner(name, place, exercises.found_in(place))
            for name, place in zip(_names(places), places, strict=True)
        ]
        found = {answer.label: answer for learner in self.learners for answer in learner.answers}
        if not found:
            raise CourseError("found no exercises: give each learner's folder, as in class/*")
        self.exercises = sorted(found.values(), key=lambda e: (bool(e.stages), e.number))

    def grade(self, lab: Lab) -> Iterator[Learner]:
        """Fill in each learner's results, and give the learners as they are done."""
        files = [
            [Answer(e, learner.folder / exercises.file_name(e)) for e in learner.answers]
            for learner in self.learners
        ]
        identities = {answer.path: answer.identity() for own in files for answer in own}
        distinct: dict[Hashable, Answer] = {}
        for answer in (answer for own in files for answer in own):
            distinct.setdefault(identities[answer.path], answer)
        pending, verdicts = run_checks(lab, list(distinct.values())), dict[Hashable, Verdict]()

        for learner, own in zip(self.learners, files, strict=True):
            learner.results = dict.fromkeys((e.label for e in self.exercises), _absent(learner))
            best: dict[str, list[Result]] = {}
            for answer in own:
                if (identity := identities[answer.path]) not in verdicts:
                    verdicts[identity] = next(pending)
                result = _result(answer, verdicts[identity])
                best.setdefault(answer.exercise.label, []).append(result)
            for label, results in best.items():  # of two languages, the better answer counts
                learner.results[label] = min(results, key=_rank)
            yield learner


def _result(answer: Answer, verdict: Verdict) -> Result:
    exercise, stages = answer.exercise, None
    if verdict.verdict == "kept":
        return Result("solved", answer.path, stages=len(exercise.stages) or None)
    if exercise.stages:
        stages = exercise.stage_of(verdict.name).number - 1 if verdict.name else 0
    untouched = verdict.verdict == "broken" and is_starter(exercise, answer.path.read_bytes())
    promise = verdict.name or None
    return Result(verdict.verdict, answer.path, promise, verdict.detail, stages, untouched)


def _absent(learner: Learner) -> Result:
    """The result of an exercise for which no file was found."""
    try:
        os.scandir(learner.folder).close()
    except OSError as error:
        return Result("unknown", detail=f"cannot read the folder: {error.strerror}")
    return Result("missing")


def _rank(result: Result) -> tuple[int, bool, int]:
    return _BEST_FIRST.index(result.status), result.untouched, -(result.stages or 0)


def _answers_folder(folder: Path) -> Path:
    # Not resolved: a link's own name is the learner's. os.path raises nothing for a locked folder.
    folder = Path(os.path.normpath(folder.absolute()))
    return folder / "exercises" if os.path.isdir(folder / "exercises") else folder  # noqa: PTH112


def _names(places: list[Path]) -> list[str]:
    """Each learner's folder, with as many of the folders above it as tell it from the others."""
    homes = [p.parent if p.name == "exercises" and p.parent not in places else p for p in places]

    def name(home: Path) -> str:
        for depth in range(1, len(home.parts)):
            ending = home.parts[-depth:]
            if sum(other.parts[-depth:] == ending for other in homes) == 1:
                return "/".join(ending)
        return str(home)

    # In an ASCII locale, Python has not decoded the names.
    return [os.fsencode(name(home)).decode(errors="backslashreplace") for home in homes]
