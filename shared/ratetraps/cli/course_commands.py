"""The commands for exercises, for a learner and for a teacher. `check` is in app.py."""

import sys
from pathlib import Path

import click

from ratetraps.cli import build as build_screen
from ratetraps.cli import study
from ratetraps.cli.listing import listing
from ratetraps.cli.options import (
    any_trap,
    backend_option,
    budget_option,
    html_option,
    json_option,
    one_trap,
    replay_option,
    seed_option,
)
from ratetraps.cli.screen import page, say
from ratetraps.course import exercises
from ratetraps.course.builds import Build, require_algorithm
from ratetraps.course.exercise import LANGUAGES, CourseError, Language
from ratetraps.course.traps import find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.search.check import SearchOptions
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.broken import count

commands = click.Group()
lang_option = click.option(
    "--lang", type=click.Choice(list(LANGUAGES)), help="Default: that of your exercises, or py."
)


@commands.command()
@click.argument("names", metavar="[N]...", nargs=-1)
@lang_option
def init(names: tuple[str, ...], lang: Language | None) -> None:
    """Write the exercises into ./exercises. Never overwrites an answer.

    By default, every trap. `init core` writes those that matter most. What is in the folder is
    your course.
    """
    added = exercises.init(names, lang)
    say(f"Wrote {count(len(added), 'new exercise')} in {exercises.folder()}/")
    study.what_next(study.saved_progress())


@commands.command()
@click.argument("algorithm")
@click.argument("file", type=Path, required=False)
@lang_option
@backend_option
@json_option
@html_option
@replay_option
@seed_option
@budget_option
def build(
    algorithm: str,
    file: Path | None,
    lang: Language | None,
    backend: str | None,
    json: bool,
    html: Path | None,
    replay: str | None,
    seed: int,
    budget: int,
) -> None:
    """Build a limiter from a blank file, in stages.

    ALGORITHM is fixed-window, token-bucket, sliding-log or sliding-counter. The first time, this
    starts a file in ./exercises. After that it grades the file, and shows your stage's brief. With
    FILE, it grades every stage of that file. Exits as `check` does.
    """
    exercise = Build(
        require_algorithm(algorithm), study.exercise_for(algorithm, file, lang).language
    )
    is_new = not file and not replay and exercises.init([algorithm], exercise.language)
    if is_new and not json and not html:
        build_screen.started(exercise, study.saved_progress(backend))
        return
    chosen, options = choose_backend(backend), SearchOptions(seed, budget)
    sys.exit(build_screen.check(exercise, file, chosen, replay, options, json, html))


@commands.command("list")
@backend_option
def list_(backend: str | None) -> None:
    """Show your course, and your progress."""
    listing(study.current_progress(backend))


@commands.command()
@any_trap
@backend_option
def watch(name: str | None, backend: str | None) -> None:
    """Check your exercise on every save. When it passes, move on to the next."""
    from ratetraps.cli.watch import watch  # watchfiles is slow to import

    exercise = study.named_or_current(name, backend)
    exercises.answer_to(exercise)
    with ParallelLab(choose_backend(backend)) as lab:
        watch(lab, exercise)


@commands.command()
@any_trap
@click.option("--answers", is_flag=True, help="Unfold the fix and the answers.")
def lesson(name: str | None, answers: bool) -> None:
    """Read a trap's lesson, or the brief of a build's stage."""
    exercise = study.named_or_current(name)
    if exercise.stages:
        build_screen.brief(exercise, study.current_progress().stage(exercise))
    else:
        page(lambda: study.lesson(exercise, answers=answers))


@commands.command()
@any_trap
@click.argument("number", type=click.IntRange(1, 3), required=False)
def hint(name: str | None, number: int | None) -> None:
    """Get the next hint. There are three, from a nudge to nearly the answer."""
    study.hint(study.named_or_current(name), study.current_progress(), number)


@commands.command()
@any_trap
def solution(name: str | None) -> None:
    """Show the diff from the bug to the fix, or a finished build."""
    study.solution(study.named_or_only(name))


@commands.command()
@any_trap
def reset(name: str | None) -> None:
    """Start an exercise again. Your answer is kept as a backup."""
    exercise = study.named_or_only(name)
    answers = list(filter(exercises.is_touched, exercises.versions(exercise)))
    if len(answers) > 1 and not exercises.language_of(Path(name or "")):
        choices = " or ".join(f"`reset {exercise.label}.{answer.language}`" for answer in answers)
        raise CourseError(f"you have an answer in each language: say {choices}")
    backup = exercises.reset(exercise)
    say(f"{exercises.path_of(exercise)} is as new.")
    if backup:
        say(f"Your answer is kept in {backup}")


@commands.command()
@one_trap
@click.option(
    "--impl",
    type=click.Choice(exercises.SIDES),
    default="buggy",
    help="Which file to play against. Default: buggy.",
)
@backend_option
def play(name: str, impl: str, backend: str | None) -> None:
    """Be the scheduler, and break the promise. You pick who goes next, or kill a server."""
    from ratetraps.cli import play as play_screen

    if (exercise := exercises.find(name)).stages:
        raise CourseError("play is for traps, such as 2 and 5")
    trap = find_trap(exercise.label, exercise.language)
    path = exercises.side_of(trap, impl)
    with Lab(choose_backend(backend)) as lab:
        play_screen.play(lab, trap, path)


@commands.command()
@click.argument("folders", metavar="FOLDER...", type=Path, nargs=-1, required=True)
@click.option("--csv", is_flag=True, help="Print CSV, for a spreadsheet.")
@json_option
@backend_option
def grade(folders: tuple[Path, ...], csv: bool, json: bool, backend: str | None) -> None:
    """Grade a class: each FOLDER is one learner's exercises/, or holds it.

    Every answer is graded afresh, and nothing is written. Exits 0 when the table is made.
    """
    from ratetraps.cli import grade as grade_screen
    from ratetraps.course.classroom import Classroom

    if csv and json:
        raise CourseError("give --csv or --json, not both")
    form = "csv" if csv else "json" if json else "table"
    grade_screen.run(Classroom(folders), choose_backend(backend), form)
