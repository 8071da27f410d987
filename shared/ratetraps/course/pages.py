"""The pages that `--html` writes, for `show`, `check`, `build` and `audit`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from ratetraps.course.audit import Audit
from ratetraps.course.causes import matching_traps
from ratetraps.course.recordings import record_fix
from ratetraps.course.starters import Exercise
from ratetraps.course.traps import Trap
from ratetraps.lab import CannotJudge, Lab
from ratetraps.promises import Verdict
from ratetraps.promises.check import Check
from ratetraps.report.html import Section, document
from ratetraps.report.recording import Recording, record
from ratetraps.report.redact import Redactor


def show_page(
    lab: Lab, results: Sequence[tuple[Trap, Verdict, list[Verdict]]], replay: str | None
) -> str:
    sections = []
    for trap, bug, fix in results:
        bugs = _recordings(lab, partial(trap.check, trap.buggy), [bug], replay)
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
    recordings = _recordings(lab, partial(exercise.check, path), verdicts, replay)
    section = Section(_title(exercise, path), verdicts, recordings)
    redactor = Redactor.after_run(lab, path)
    return document(f"ratetraps check {exercise.label}", [section], lab.backend.name, redactor)


def audit_page(
    lab: Lab,
    job: Audit,
    verdicts: Sequence[Verdict],
    algorithm: str | None,
    replay: str | None,
    *,
    include_logs: bool,
) -> str:
    remarks = {
        verdict.name: [
            f"Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}"
            for trap in matching_traps(verdict, algorithm)
        ]
        for verdict in verdicts
        if verdict.trace and not verdict.same_as
    }
    shown = [v for v in verdicts if not v.same_as and (replay or not v.waived)]
    section = Section(
        Path(job.target.name).name,
        verdicts,
        _recordings(lab, job.check, shown, replay),
        remarks,
        f"It behaves like {algorithm}." if algorithm else "",
    )
    redactor = job.redactor(lab, include_logs=include_logs)
    return document("ratetraps audit", [section], lab.backend.name, redactor)


def _title(exercise: Exercise, path: Path) -> str:
    kind = f"Trap {exercise.number}" if isinstance(exercise, Trap) else "Build"
    return f"{kind}, {exercise.title}: {path.name}"


def _recordings(
    lab: Lab, check: Callable[[str], Check], verdicts: Iterable[Verdict], replay: str | None
) -> dict[str, Recording]:
    recordings = {}
    for verdict in verdicts:
        if verdict.trace:
            with suppress(CannotJudge):  # the file has gone since it was judged
                recordings[verdict.name] = record(lab, check(verdict.name), verdict, replay)
    return recordings
