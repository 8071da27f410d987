"""The commands that judge a file, and the exit statuses. course_commands.py has the others.

They use Click, since Typer adds a tenth of a second to every start.
"""

import sys
from pathlib import Path
from typing import Any

import click

from ratetraps.cli import build as build_screen
from ratetraps.cli import course_commands, files, report, study
from ratetraps.cli.audit_options import audit_options, with_settings_file
from ratetraps.cli.options import (
    any_trap,
    backend_option,
    budget_option,
    html_option,
    json_option,
    replay_option,
    seed_option,
)
from ratetraps.cli.screen import complain, tolerate_any_locale
from ratetraps.course import exercises, progress
from ratetraps.course.builds import Build
from ratetraps.course.exercise import CourseError, Language
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.lab import CannotJudge, choose_backend
from ratetraps.search.check import SearchOptions
from ratetraps.search.verdict import exit_status
from ratetraps.search.workers import ParallelLab


@click.group(
    commands=dict(course_commands.commands.commands),
    invoke_without_command=True,
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(package_name="ratetraps")
@click.pass_context
def app(context: click.Context) -> None:
    """Rate limiter bugs that fail every time, against a real Redis.

    A trap N is named as 2, 02, trap2 or double_spend, and a build by its algorithm. With no
    command, says what to do next.
    """
    if not context.invoked_subcommand:
        study.what_next(study.current_progress())


@app.command()
@any_trap
@backend_option
@json_option
@html_option
@replay_option
@course_commands.lang_option
def show(
    name: str | None,
    backend: str | None,
    json: bool,
    replay: str | None,
    lang: Language | None,
    html: Path | None,
) -> None:
    """Watch a trap's bug fail and its fix pass.

    Without N, the matrix of all traps. Exits 0 when each bug breaks its own promise and each fix
    keeps all that is required.
    """
    if replay and not name:
        raise CourseError("--replay needs a trap: ratetraps show N --replay TEST")
    lang = lang or exercises.language()
    traps = [find_trap(name, lang)] if name else all_traps(lang)
    sys.exit(
        report.show(traps, choose_backend(backend), replay, json, in_full=bool(name), html=html)
    )


@app.command()
@any_trap
@click.argument("file", type=Path, required=False)
@backend_option
@json_option
@html_option
@replay_option
@seed_option
@budget_option
def check(
    name: str | None,
    file: Path | None,
    backend: str | None,
    json: bool,
    replay: str | None,
    html: Path | None,
    seed: int,
    budget: int,
) -> None:
    """Grade an answer to a trap.

    By default your exercise, and without N the first that is unsolved. Exits 0 when it keeps every
    required promise, 1 when it breaks one, and 2 when the lab could not judge it.
    """
    if not file and name and Path(name).suffix and (Path(name).exists() or "/" in name):
        file = Path(name)  # a file that is named after its trap
    trap = study.exercise_for(name, file) if name else study.named_or_current(None, backend)
    chosen, options = choose_backend(backend), SearchOptions(seed, budget)
    if trap.stages:
        build = Build(trap.name, trap.language)
        sys.exit(build_screen.check(build, file, chosen, replay, options, json, html))
    path = file or exercises.answer_to(trap)
    counts = progress.counts(trap, path, replay, options)
    files.prepare({"--html": html}, [path])
    with ParallelLab(chosen) as lab:
        grading = trap.grade(lab, path, replay, options)
        grading = progress.recorded(lab, trap, grading) if counts else grading
        verdicts = report.check(trap, path, grading, lab.backend, json)
        if not json and not replay and not exit_status(verdicts):
            report.later_bug(trap, lab, path)
        report.write_page(html, lab, trap, path, verdicts, replay)
    if counts and not json:
        study.after_check(trap, study.current_progress(backend), exit_status(verdicts))
    sys.exit(exit_status(verdicts))


@app.command()
@audit_options
@backend_option
@json_option
@html_option
@replay_option
@seed_option
@budget_option
@click.pass_context
def audit(context: click.Context, /, **_: Any) -> None:
    """Check every promise against any limiter.

    Start an app in any language with --run, import an ASGI, WSGI or Node app with --app, or give a
    Python or Node FILE that defines allow(). Options may also be in ratetraps.toml, under [audit].

    Exits 0 when it keeps all that are not waived, 1 when it breaks one, and 2 when the lab could
    not judge one.
    """
    from ratetraps.cli import audit as audit_command  # so that `check` starts sooner

    sys.exit(audit_command.run(with_settings_file(context)))


def run() -> None:
    """Run the command line, and turn each expected error into a message and an exit status."""
    tolerate_any_locale()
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
