"""What `show` and `check` print, for people and as JSON."""

from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path

from ratetraps.cli import files
from ratetraps.cli.screen import BADGES, draw, paragraph, say, verdict_row, verdict_rows, working
from ratetraps.course.causes import lessons_for
from ratetraps.course.exercise import Exercise
from ratetraps.course.traps import Trap, red_and_green, require_tools
from ratetraps.lab import Backend, Lab
from ratetraps.report import json
from ratetraps.report.abbreviate import short_detail
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.search.workers import ParallelLab

OVERALL = ["kept", "broken", "unknown"]  # by exit status


def check(
    trap: Exercise, path: Path, grading: Iterable[Verdict], backend: Backend, as_json: bool
) -> list[Verdict]:
    if not as_json:
        backend_line(backend)
        verdicts = graded(trap, path, grading)
        for verdict in [verdict for verdict in verdicts if verdict.replay][:1]:
            how_to_replay(verdict)
            other_lesson(trap, verdict)
        return verdicts
    verdicts = list(grading)
    print(json.document(backend, trap=trap.number, promises=[*map(json.fields, verdicts)]))
    return verdicts


def other_lesson(exercise: Exercise, failure: Verdict) -> None:
    """Where a failure has a cause that another trap teaches, point to that lesson."""
    traps = lessons_for(failure)
    if exercise.label not in [trap.label for trap in traps] and not exercise.stages:
        for trap in traps[:1] if failure.cause or failure.name != exercise.promise else ():
            say(
                f"  Trap {trap.number}, {trap.title}, explains this: ratetraps lesson {trap.number}"
            )


def later_bug(exercise: Exercise, lab: Lab, path: Path) -> None:
    with working("trying the promises of later traps"):
        verdict = exercise.later_bug(lab, path)
    if verdict and verdict.verdict == "broken":
        say()
        paragraph("Your answer passes this trap, but has a bug that a later trap is about:")
        paragraph(short_detail(verdict.detail), "    ", style="yellow")
        for trap in lessons_for(verdict)[:1]:
            say(f"  Trap {trap.number}, {trap.title}, explains it: ratetraps lesson {trap.number}")


def write_page(
    html: Path | None,
    lab: Lab,
    exercise: Exercise,
    path: Path,
    verdicts: list[Verdict],
    replay: str | None,
) -> None:
    if html:
        from ratetraps.course.pages import check_page

        files.write(html, check_page(lab, exercise, path, verdicts, replay).encode())


def graded(trap: Exercise, path: Path, grading: Iterable[Verdict]) -> list[Verdict]:
    """Print the verdicts and the first failure's timeline."""
    heading(trap, path)
    verdicts = verdict_rows(grading)
    first_failure(verdicts)
    return verdicts


def first_failure(verdicts: list[Verdict]) -> None:
    if failure := next((verdict for verdict in verdicts if verdict.trace), None):
        step_by_step(failure)
        say()
        verdict_row(failure)  # again, since the first may have scrolled away
    if any(verdict.quick_only for verdict in verdicts):
        say(("  The full tests run when all the quick tests pass.", "dim"))


def show(
    traps: list[Trap],
    backend: Backend,
    replay: str | None,
    as_json: bool,
    in_full: bool,
    html: Path | None,
) -> int:
    require_tools(traps[0].language)
    files.prepare({"--html": html}, [path for trap in traps for path in (trap.buggy, trap.fixed)])
    results = []
    with ParallelLab(backend) as lab:
        if not as_json:
            backend_line(backend)
        if not as_json and not in_full:
            bug_file, fix_file = traps[0].buggy.name, traps[0].fixed.name
            say((f"{'trap':<26}{'promise':<12}{bug_file:<10}{fix_file}", "dim"))
        grading = red_and_green(lab, traps, replay, in_full=in_full)
        for trap in traps:
            with nullcontext() if as_json else working(f"trap {trap.number}"):
                bug, fix = next(grading)
            results.append((trap, bug, fix))
            if not as_json:
                (_red_then_green if in_full else _matrix_row)(trap, bug, fix)
        if html:
            from ratetraps.course.pages import show_page

            files.write(html, show_page(lab, results, replay).encode())
    if as_json:
        sides = [
            {
                "trap": trap.number,
                "name": trap.name,
                "buggy": json.fields(bug),
                "fixed": [*map(json.fields, fix)],
            }
            for trap, bug, fix in results
        ]
        print(json.document(backend, traps=sides))
    return int(any(bug.verdict != "broken" or exit_status(fix) for _, bug, fix in results))


def _red_then_green(trap: Trap, bug: Verdict, fix: list[Verdict]) -> None:
    heading(trap, trap.buggy)
    verdict_row(bug)
    if bug.verdict == "kept":
        notice = f"{trap.buggy.name} should break {bug.name}, but these tests do not show its bug."
        paragraph(notice, "  ", style="yellow")
    say()
    draw(bug.trace)
    how_to_replay(bug)
    say()
    heading(trap, trap.fixed)
    verdict_rows(fix)


def _matrix_row(trap: Trap, bug: Verdict, fix: list[Verdict]) -> None:
    badge, style = BADGES[bug.verdict]
    label = f"{trap.number:>3}  {trap.title:<21}{trap.promise:<12}"
    say(label, (f"{badge:<10}", style), BADGES[OVERALL[exit_status(fix)]])


def backend_line(backend: Backend) -> None:
    paragraph(str(backend), ("backend: ", "dim"), style="dim")
    say()


def heading(exercise: Exercise, path: Path) -> None:
    say((f"{exercise.kind}  {exercise.title}  ", "bold"), path.name)


def step_by_step(verdict: Verdict) -> None:
    say()
    say((f"{verdict.name}, step by step:", "bold"))
    draw(verdict.trace)


def how_to_replay(verdict: Verdict) -> None:
    if verdict.replay:
        say((f"  To run only this test, add --replay {verdict.replay}", "dim"))
