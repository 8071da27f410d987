"""The pages that `--html` writes, for `show`, `check` and `build`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ratetraps.course.exercise import Exercise, Stage
from ratetraps.course.recordings import record_bug, record_fix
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
        bugs = {bug.name: record_bug(lab, trap, bug, replay)} if bug.trace else {}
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
    sections = [Section(_title(exercise, path), verdicts, recordings)]
    if exercise.stages:
        sections = [_stage_section(stage, verdicts, recordings) for stage in exercise.stages]
    title = f"ratetraps build {exercise.label}: {path.name}" if exercise.stages else None
    redactor = Redactor.after_run(lab, path)
    return document(
        title or f"ratetraps check {exercise.label}", sections, lab.backend.name, redactor
    )


def _stage_section(
    stage: Stage, verdicts: Sequence[Verdict], recordings: Mapping[str, Recording]
) -> Section:
    own = [verdict for verdict in verdicts if verdict.name in stage.promises]
    shown = {name: recordings[name] for name in stage.promises if name in recordings}
    return Section(f"Stage {stage.number}: {stage.name}", own, shown)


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
