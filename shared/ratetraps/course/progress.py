"""Which answers have passed, how far each build has come, and how many hints were shown.

exercises/.progress.json holds the SHA-256 of each answer as it was when it passed, so an answer
that is edited afterwards is no longer solved. The file is only a cache: the answers can rebuild it.
"""

import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeGuard

from ratetraps.course import exercises
from ratetraps.course.exercise import Exercise, Stage
from ratetraps.lab import Lab
from ratetraps.search.check import DEFAULT_SEARCH, SearchOptions
from ratetraps.search.verdict import Verdict, exit_status

VERSION = 1


class Save(NamedTuple):
    """One save of an answer. The time shows a change that was undone again."""

    digest: str
    time: int


@dataclass
class Progress:
    solved: dict[str, str] = field(default_factory=dict)
    hints: dict[str, int] = field(default_factory=dict)
    stages: dict[str, int] = field(
        default_factory=dict
    )  # how many a build passed, when last judged
    not_saved: str | None = None  # why the file could not be written

    def is_solved(self, exercise: Exercise) -> bool:
        digest = self.solved.get(_key(exercise))
        return bool(digest and (save := last_save(exercise)) and save.digest == digest)

    def unsolved(self) -> list[Exercise]:
        return [exercise for exercise in exercises.course() if not self.is_solved(exercise)]

    def stage(self, build: Exercise) -> Stage:
        """The one that the learner is working on."""
        passed = self.stages.get(_key(build), 0) if exercises.is_touched(build) else 0
        return build.stages[min(passed, len(build.stages) - 1)]

    def hints_key(self, exercise: Exercise) -> str:
        """Each stage of a build has hints of its own."""
        stage = f":{self.stage(exercise).number}" if exercise.stages else ""
        return _key(exercise) + stage

    def record(self, exercise: Exercise, save: Save | None, verdicts: list[Verdict]) -> None:
        """`save` was the last one when the grading began. If there is a later one, the verdicts may
        be about either, so they are dropped."""
        if not save or save != last_save(exercise):
            return
        key, status = _key(exercise), exit_status(verdicts)
        self.solved.pop(key, None)
        if status == 0:
            self.solved[key] = save.digest
        if exercise.stages:
            # A file that cannot be judged, as after a typing error, sends nobody back a stage.
            before = self.stages.get(key, 0) if status == 2 else 0
            self.stages[key] = max(before, exercise.stages_passed(verdicts))


# Where the file cannot be written, progress lasts until the command ends, so `watch` moves on.
_in_memory: dict[Path, Progress] = {}


def read() -> Progress | None:
    """None when the file is missing or damaged."""
    if unsaved := _in_memory.get(_path().absolute()):
        return unsaved
    with suppress(OSError, ValueError):
        match json.loads(_path().read_bytes()):
            case {"version": version, "solved": dict(solved), "hints": dict(hints), **others}:
                stages = others.get("stages", {})
                if version == VERSION and _are_counts(hints) and _are_counts(stages):
                    return Progress(solved, hints, stages)
    return None


@contextmanager
def updating() -> Iterator[Progress]:
    """The progress as it is now, which is saved when the block ends. Other commands wait."""
    lock = os.open(exercises.folder(), os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a folder
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield (progress := read() or Progress())
        _save(progress)
    finally:
        os.close(lock)


def last_save(exercise: Exercise) -> Save | None:
    """None if the file cannot be read, as for a moment while an editor replaces it."""
    path = exercises.path_of(exercise)
    with suppress(OSError):
        if path.is_file():
            return Save(hashlib.sha256(path.read_bytes()).hexdigest(), path.stat().st_ctime_ns)
    return None


def worked_on() -> list[Exercise]:
    return list(filter(exercises.is_touched, exercises.found_in(exercises.folder())))


def load(lab: Lab) -> Progress:
    return read() or rebuild(lab, worked_on())


def rebuild(lab: Lab, answers: list[Exercise]) -> Progress:
    graded = [(e, last_save(e), list(e.grade(lab, exercises.path_of(e)))) for e in answers]
    with updating() as progress:
        for result in graded:
            progress.record(*result)
    return progress


def counts(exercise: Exercise, path: Path, replay: str | None, options: SearchOptions) -> bool:
    """Progress records only the usual grading of the learner's own file, as a rebuild would."""
    is_own = path.resolve() == exercises.path_of(exercise).resolve()
    return is_own and not replay and options == DEFAULT_SEARCH


def grade_and_record(lab: Lab, exercise: Exercise) -> Iterator[Verdict]:
    return recorded(lab, exercise, exercise.grade(lab, exercises.path_of(exercise)))


def recorded(lab: Lab, exercise: Exercise, grading: Iterator[Verdict]) -> Iterator[Verdict]:
    """Pass on the verdicts of a grading that has not begun, and record them at its end."""
    save, verdicts = last_save(exercise), []
    for verdict in grading:
        verdicts.append(verdict)
        yield verdict
    if not read():
        rebuild(lab, [other for other in worked_on() if other != exercise])
    with updating() as progress:
        progress.record(exercise, save, verdicts)


def _save(progress: Progress) -> None:
    tables = {"solved": progress.solved, "hints": progress.hints, "stages": progress.stages}
    try:
        exercises.write_whole(
            _path(), json.dumps({"version": VERSION, **tables}, indent=2).encode()
        )
    except OSError as error:
        progress.not_saved = f"{_path()}: {error.strerror}"
        _in_memory[_path().absolute()] = progress
    else:
        progress.not_saved = None
        _in_memory.pop(_path().absolute(), None)


def _are_counts(table: object) -> TypeGuard[dict[str, int]]:
    return isinstance(table, dict) and all(isinstance(n, int) and n >= 0 for n in table.values())


def _key(exercise: Exercise) -> str:
    """The file's name, without the suffix if that is .py."""
    return exercises.file_name(exercise).removesuffix(".py")


def _path() -> Path:
    return exercises.folder() / ".progress.json"
