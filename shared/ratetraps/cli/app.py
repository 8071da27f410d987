"""The commands, their options and their exit statuses.

They use Click, since Typer adds a tenth of a second to every start.
"""

import sys
from pathlib import Path
from typing import Any

import click

from ratetraps.cli import audit as audit_screen
from ratetraps.cli import play as play_screen
from ratetraps.cli import report, study
from ratetraps.cli.screen import complain, say
from ratetraps.course import exercises, progress
from ratetraps.course.audit import Audit
from ratetraps.course.traps import LANGUAGES, CourseError, Language, Trap, all_traps, find_trap
from ratetraps.lab import CannotJudge, Lab, choose_backend
from ratetraps.promises.broken import count
from ratetraps.promises.workers import ParallelLab

any_trap = click.argument("name", metavar="[N]", required=False)
one_trap = click.argument("name", metavar="N")
backend_option = click.option(
    "--backend", metavar="NAME", help="auto, docker, local or fake. Also RATETRAPS_BACKEND."
)
json_option = click.option("--json", is_flag=True, help="Print one JSON object.")
replay_option = click.option(
    "--replay", metavar="SCENE", help="Run only the scene that a failure named."
)


@click.group(invoke_without_command=True, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="ratetraps")
@click.pass_context
def app(context: click.Context) -> None:
    """Rate limiter bugs that fail every time, against a real Redis.

    A trap N is named as 2, 02, trap2 or double_spend. With no command, says what to do next.
    """
    if not context.invoked_subcommand:
        study.what_next(study.current_progress())


@app.command()
@any_trap
@backend_option
@json_option
@replay_option
@click.option("--lang", type=click.Choice(list(LANGUAGES)), default="py", help="Default: py.")
def show(
    name: str | None, backend: str | None, json: bool, replay: str | None, lang: Language
) -> None:
    """Watch a trap's bug fail and its fix pass.

    Without N, the matrix of all traps. Exits 0 when each bug breaks its own promise and each fix
    keeps all that is required.
    """
    if replay and not name:
        raise CourseError("--replay needs a trap: ratetraps show N --replay SCENE")
    traps = [find_trap(name, lang)] if name else all_traps(lang)
    sys.exit(report.show(traps, choose_backend(backend), replay, json, in_full=bool(name)))


@app.command()
@any_trap
@click.argument("file", type=Path, required=False)
@backend_option
@json_option
@replay_option
def check(
    name: str | None, file: Path | None, backend: str | None, json: bool, replay: str | None
) -> None:
    """Grade an answer to a trap.

    By default your exercise, and without N the first that is unsolved. Exits 0 when it keeps every
    required promise, 1 when it breaks one, and 2 when the lab could not judge it.
    """
    trap = _named_or_current(name, backend)
    if not file and name and name.endswith(".py"):  # a file that is named after its trap
        file = Path(name)
    path = file or exercises.answer_to(trap)
    counts = path.resolve() == exercises.path_of(trap).resolve() and not replay
    with ParallelLab(choose_backend(backend)) as lab:
        grading = progress.grade_and_record(lab, trap) if counts else trap.grade(lab, path, replay)
        status = report.check(trap, path, grading, lab.backend, json)
    if counts and not json:
        study.after_check(trap, study.current_progress(backend))
    sys.exit(status)


@app.command()
@click.argument("file", type=Path, required=False)
@click.option("--app", "app_name", metavar="APP", help="module:attr, or a Node module's path.")
@click.option("--limit", type=int, help="Try only this limit. An app needs it.")
@click.option("--period", type=int, help="Try only this period, in seconds. An app needs it.")
@click.option("--path", help="The app's limited route. Default: /.")
@click.option("--method", help="Of each request. Default: GET.")
@click.option("--header", "headers", metavar="'NAME: VALUE'", multiple=True, help="Repeatable.")
@click.option("--body", help="Of each request: JSON or a form.")
@click.option("--user-header", metavar="NAME", help="Names the user. Default: the address does.")
@click.option("--refused", type=int, metavar="STATUS", help="Of a refusal. Default: 429.")
@click.option("--redis-env", metavar="NAME", help="Holds the app's Redis URL. Default: REDIS_URL.")
@click.option(
    "--waive", metavar="PROMISE", multiple=True, help="Broken on purpose. Repeat it, or use commas."
)
@click.option("--junit", type=Path, metavar="FILE", help="Also write JUnit XML.")
@backend_option
@json_option
@replay_option
def audit(
    file: Path | None,
    app_name: str | None,
    limit: int | None,
    period: int | None,
    waive: tuple[str, ...],
    junit: Path | None,
    backend: str | None,
    json: bool,
    replay: str | None,
    **app_options: Any,
) -> None:
    """Check every promise against any limiter.

    Give an ASGI, WSGI or Node app with --app, or a Python or Node FILE that defines allow(). Exits
    0 when it keeps all that are not waived, 1 when it breaks one, and 2 when the lab could not
    judge one.
    """
    waived = [name.strip() for names in waive for name in names.split(",")]
    job = Audit(audit_screen.target(file, app_name, app_options), limit, period, waived)
    sys.exit(audit_screen.run(job, choose_backend(backend), replay, json, junit))


@app.command()
def init() -> None:
    """Write the exercises into ./exercises. Never overwrites an answer."""
    added = exercises.init()
    say(f"Wrote {count(len(added), 'new exercise')} in {exercises.folder()}/")
    state = study.current_progress()
    state.save()
    study.what_next(state)


@app.command("list")
@backend_option
def list_(backend: str | None) -> None:
    """Show the chapters, and your progress."""
    study.listing(study.current_progress(backend))


@app.command()
@any_trap
@backend_option
def watch(name: str | None, backend: str | None) -> None:
    """Check your exercise on every save. When it passes, move on to the next."""
    from ratetraps.cli.watch import watch  # watchfiles is slow to import

    trap = _named_or_current(name, backend)
    exercises.answer_to(trap)
    with ParallelLab(choose_backend(backend)) as lab:
        watch(lab, trap)


@app.command()
@any_trap
@click.option("--answers", is_flag=True, help="Unfold the fix and the answers.")
def lesson(name: str | None, answers: bool) -> None:
    """Read a trap's lesson."""
    study.lesson(_named_or_current(name), answers=answers)


@app.command()
@any_trap
@click.argument("stage", type=click.IntRange(1, 3), required=False)
def hint(name: str | None, stage: int | None) -> None:
    """Get the next hint. There are three, from a nudge to nearly the answer."""
    study.hint(_named_or_current(name), study.current_progress(), stage)


@app.command()
@one_trap
def solution(name: str) -> None:
    """Show the diff from the bug to the fix."""
    study.solution(find_trap(name))


@app.command()
@one_trap
def reset(name: str) -> None:
    """Start an exercise again. Your answer is kept as a backup."""
    trap = find_trap(name)
    backup = exercises.reset(trap)
    say(f"{exercises.path_of(trap)} is as new.")
    if backup:
        say(f"Your answer is kept in {backup}")


@app.command()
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
    trap = find_trap(name)
    path = exercises.side_of(trap, impl)
    with Lab(choose_backend(backend)) as lab:
        play_screen.play(lab, trap, path)


def _named_or_current(name: str | None, backend: str | None = None) -> Trap:
    """Without a name: the first trap that is unsolved, or else the last."""
    if name:
        return find_trap(name)
    return next(iter(study.current_progress(backend).unsolved()), all_traps()[-1])


def main() -> None:
    try:
        app.main(prog_name="ratetraps", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(2)
    except click.Abort:  # Ctrl-C. Click's own status for it, 1, would read as "broken"
        sys.exit(130)
    except (CourseError, CannotJudge) as error:
        complain(str(error))
        sys.exit(2)
    except OSError as error:  # such as a folder that cannot be written
        complain(f"{error.filename or 'error'}: {error.strerror}")
        sys.exit(2)
