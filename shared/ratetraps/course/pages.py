"""The pages that `--html` writes, for `show`, `check` and `build`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ratetraps.course.exercise import Exercise
from ratetraps.course.recordings import record_fix
from ratetraps.course.traps import Trap
from ratetraps.lab import CannotJudge, Lab
from ratetraps.report.html import Section, document
from ratetraps.report.recording import Recording, record
from ratetraps.report.redact import Redactor
from ratetraps.search.check import Check
from ratetraps.search.verdict import Verdict


def show_page(
    lab: Lab, results: Sequence[tuple[Trap, Verdict, list[Verdict]]], replay: str | None
) -> str:
    sections = []
    for trap, bug, fix in results:
        bugs = recordings_of(lab, partial(trap.check, trap.buggy), [bug], replay)
        fixes = {}
        with suppress(CannotJudge):  # the verdicts then say why
            fixes[trap.promise] = record_fix(lab, trap, bug)
        sections.append(Section(_title(trap, trap.buggy), [bug], bugs))
        sections.append(Section(_title(trap, trap.fixed), fix, fixes))
    title = "ratetraps show" + (f" {results[0][0].number}" if len(results) == 1 else "")
    return document(title, sections, lab.backend.name, Redactor.after_run(lab))


def check_page(
    lab: Lab, exercise: Exercise, path: Path, verdicts: Sequence[Verdict], replay: str | None
) -> str:
    recordings = recordings_of(lab, partial(exercise.check, path), verdicts, replay)
    section = Section(_title(exercise, path), verdicts, recordings)
    redactor = Redactor.after_run(lab, path)
    return document(f"ratetraps check {exercise.label}", [section], lab.backend.name, redactor)


def _title(exercise: Exercise, path: Path) -> str:
    return f"{exercise.kind.capitalize()}, {exercise.title}: {path.name}"


def recordings_of(
    lab: Lab, check: Callable[[str], Check], verdicts: Iterable[Verdict], replay: str | None
) -> dict[str, Recording]:
    recordings = {}
    for verdict in verdicts:
        if verdict.trace:
            with suppress(CannotJudge):  # the file has gone since it was judged
                recordings[verdict.name] = record(lab, check(verdict.name), verdict, replay)
    return recordings
