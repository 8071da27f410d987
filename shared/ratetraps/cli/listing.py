"""What `list` prints: a line for each exercise or, on a screen too small for that, a grid."""

from collections.abc import Sequence
from itertools import groupby, zip_longest

from ratetraps.cli import study
from ratetraps.cli.screen import console, height_of, say
from ratetraps.course import exercises
from ratetraps.course.exercise import Exercise
from ratetraps.course.progress import Progress
from ratetraps.course.traps import all_traps
from ratetraps.promises.registry import TITLES

_COLUMNS, _COLUMN_WIDTH = 3, 26
_STYLES = {"solved": "green", "started": "yellow", "": ""}
_SIGNS = {"solved": "+", "started": "~", "": " "}


def listing(state: Progress) -> None:
    """The learner's course or, before there is one, all that it could hold."""
    course = exercises.course() or all_traps()
    height = height_of(lambda: _lines(course, state)) + height_of(lambda: study.what_next(state))
    (_lines if height < console().height else _grid)(course, state)
    study.what_next(state)


def _status(exercise: Exercise, state: Progress) -> str:
    if state.is_solved(exercise):
        return "solved"
    return "started" if exercises.is_touched(exercise) else ""


def _name(exercise: Exercise) -> str:
    if exercise.stages:
        return f"    {exercise.name}"
    return f"{'*' if exercise.core else ' '}{exercise.number:>2} {exercise.title}"


def _lines(course: Sequence[Exercise], state: Progress) -> None:
    is_mixed = len({found.language for found in exercises.found_in(exercises.folder())}) > 1
    say((f"{'trap (* is core)':<27}what it is about", "dim"))
    for chapter, members in groupby(course, lambda exercise: exercise.chapter):
        say((chapter, "bold"))
        for exercise in members:
            goal = TITLES[exercise.promise]
            if exercise.stages:
                goal = f"stage {state.stage(exercise).number} of {len(exercise.stages)}"
            language = f"{exercise.language}  " if is_mixed else ""
            status = _status(exercise, state)
            say(
                f" {_name(exercise):<26}",
                (f"{goal:<32}{language}", "dim"),
                (status, _STYLES[status]),
            )


def _grid(course: Sequence[Exercise], state: Progress) -> None:
    cells: list[tuple[str, str]] = []  # text and style
    for chapter, members in groupby(course, lambda exercise: exercise.chapter):
        cells.append((chapter, "bold"))
        for exercise in members:
            status = _status(exercise, state)
            cells.append((_SIGNS[status] + _name(exercise), _STYLES[status]))
    height = -(len(cells) // -_COLUMNS)
    while any(style == "bold" for _, style in cells[height - 1 :: height]):
        height += 1  # so that no column ends with a chapter's heading
    columns = [cells[start : start + height] for start in range(0, len(cells), height)]
    for row in zip_longest(*columns, fillvalue=("", "")):
        say(*((text.ljust(_COLUMN_WIDTH), style) for text, style in row))
    say(("* core   + solved   ~ started", "dim"))
