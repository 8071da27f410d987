"""What `grade` prints: one table, for a terminal, a spreadsheet or a program."""

import csv
import io
import sys
from collections.abc import Iterable
from typing import Any

from rich.cells import cell_len

from ratetraps.cli.screen import Part, encodable, paragraph, say, working
from ratetraps.course.classroom import Classroom, Learner, Result
from ratetraps.course.exercise import Exercise
from ratetraps.lab import Backend
from ratetraps.report import json
from ratetraps.report.abbreviate import short_detail
from ratetraps.report.timeline import WIDTH, printable
from ratetraps.search.workers import ParallelLab

_MARKS = {
    "solved": ("+", "green"),
    "broken": ("x", "bold red"),
    "unknown": ("?", "bold yellow"),
    "untouched": ("-", "dim"),
    "missing": (".", "dim"),
}
_TOTAL_WIDTH = len("  solved")
_MIN_NAME_WIDTH = 16  # names get this much room before the exercises get a wide column each


def run(classroom: Classroom, backend: Backend, form: str) -> None:
    with ParallelLab(backend) as lab:
        learners = classroom.grade(lab)
        if form == "json":
            labels = [exercise.label for exercise in classroom.exercises]
            print(json.document(backend, exercises=labels, learners=[*map(_fields, learners)]))
        elif form == "csv":
            print_csv(classroom.exercises, learners)
        else:
            print_table(classroom, learners)


def _fields(learner: Learner) -> dict[str, Any]:
    results = {
        label: result._asdict() | {"file": result.file and result.file.name}
        for label, result in learner.results.items()
    }
    folder = str(learner.folder)
    return {"name": learner.name, "folder": folder, "solved": learner.solved, "results": results}


def print_csv(exercises: list[Exercise], learners: Iterable[Learner]) -> None:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    builds = [exercise.label for exercise in exercises if exercise.stages]
    titles = [e.label if e.stages else e.kind for e in exercises]
    writer.writerow(["learner", "solved", *titles, *(f"{build} stages" for build in builds)])
    for learner in learners:
        # A spreadsheet runs =1+1 as a formula, and reads 007 as 7. After ' both are text.
        name = printable(learner.name if learner.name[0].isalpha() else f"'{learner.name}")
        statuses = [_status(result) for result in learner.results.values()]
        stages = [learner.results[build].stages or 0 for build in builds]
        writer.writerow([name, learner.solved, *statuses, *stages])
    sys.stdout.buffer.write(text.getvalue().encode("utf-8-sig"))  # Excel needs the BOM for accents


def print_table(classroom: Classroom, learners: Iterable[Learner]) -> None:
    """Where exercises are many, each column is one character wide, and its title reads down."""
    titles = list(map(_column_title, classroom.exercises))
    names = [encodable(printable(learner.name)) for learner in classroom.learners]
    wanted = max(map(cell_len, ["learner", *names]))
    if is_wide := min(wanted, _MIN_NAME_WIDTH) + 3 * len(titles) + _TOTAL_WIDTH <= WIDTH:
        gaps = ["  "] * len(titles)
    else:
        gaps = ["" if index % 5 else " " for index in range(len(titles))]
    width = min(wanted, WIDTH - len("".join(gaps)) - len(titles) - _TOTAL_WIDTH)

    if is_wide:
        heading = "".join(f" {title}" for title in titles)
    else:
        above, heading = (
            "".join(gap + title[row] for gap, title in zip(gaps, titles, strict=True))
            for row in (0, 1)
        )
        say((" " * width + above, "bold"))
    say((f"{'learner':<{width}}{heading}  solved", "bold"))
    with working("grading"):
        for name, learner in zip(names, learners, strict=True):
            if cell_len(name) > width:  # never cut short, or two names might look the same
                say(name)
                name = ""
            marks = list(map(_mark, learner.results.values()))
            cells: list[Part] = [part for pair in zip(gaps, marks, strict=True) for part in pair]
            total = f"{learner.solved}/{len(titles)}".rjust(_TOTAL_WIDTH)
            say(name + " " * (width - cell_len(name)), *cells, total)
    _notes(classroom)


def _column_title(exercise: Exercise) -> str:
    if exercise.stages:
        return "".join(word[0] for word in exercise.title.upper().split())
    return f"{exercise.number:>2}"


def _status(result: Result) -> str:
    return "untouched" if result.untouched else result.status


def _mark(result: Result) -> tuple[str, str]:
    if result.status == "broken" and result.stages:
        return str(result.stages), "red"
    return _MARKS[_status(result)]


def _notes(classroom: Classroom) -> None:
    say()
    say(("+ solved  x tried, but fails  ? could not be judged  - not started  . no file", "dim"))
    if builds := [e for e in classroom.exercises if e.stages]:
        titles = ", ".join(f"{_column_title(build)} {build.title}" for build in builds)
        paragraph(f"{titles}. A number shows how many of the six stages passed.", style="dim")
    for learner in classroom.learners:
        reasons: dict[str, list[str]] = {}
        for label, result in learner.results.items():
            if result.status == "unknown":
                reasons.setdefault(short_detail(result.detail), []).append(label)
        for detail, labels in reasons.items():
            which = "all" if len(labels) == len(learner.results) > 1 else ", ".join(labels)
            paragraph(f"{learner.name} ({which}): {detail}", ("? ", "bold yellow"))
