"""What `show`, `check` and `audit` print, for people and as JSON."""

import json
from collections import Counter
from collections.abc import Iterable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ratetraps.cli.screen import BADGES, draw, paragraph, say, verdict_row, verdict_rows, working
from ratetraps.course.audit import Audit, traps_that_teach
from ratetraps.course.traps import Trap, red_and_green
from ratetraps.lab import Backend
from ratetraps.promises import Verdict, exit_status
from ratetraps.promises.workers import ParallelLab
from ratetraps.report.timeline import timeline

_OVERALL = ["kept", "broken", "unknown"]  # by exit status


def check(
    trap: Trap, path: Path, grading: Iterable[Verdict], backend: Backend, as_json: bool
) -> int:
    if not as_json:
        _backend(backend)
        verdicts = graded(trap, path, grading)
        for verdict in [verdict for verdict in verdicts if verdict.replay][:1]:
            _how_to_replay(verdict)
        return exit_status(verdicts)
    verdicts = list(grading)
    _print_json(backend, trap=trap.number, promises=[*map(_plain, verdicts)])
    return exit_status(verdicts)


def graded(trap: Trap, path: Path, grading: Iterable[Verdict]) -> list[Verdict]:
    """Print the verdicts and the first failure's timeline."""
    _heading(trap, path)
    verdicts = verdict_rows(grading)
    if failure := next((verdict for verdict in verdicts if verdict.trace), None):
        _scene(failure)
        say()
        verdict_row(failure)  # again, since the first may have scrolled away
    return verdicts


def audit(job: Audit, backend: Backend, replay: str | None, as_json: bool) -> int:
    with ParallelLab(backend) as lab:
        if as_json:
            verdicts = list(job.run(lab, replay))
            rows = [
                _plain(v)
                | {"waived": v.waived, "traps": [t.number for t in traps_that_teach(v.name)]}
                for v in verdicts
            ]
            _print_json(backend, promises=rows)
            return exit_status(verdicts)
        _backend(backend)
        say(("audit  ", "bold"), job.path.name)
        verdicts = verdict_rows(job.run(lab, replay))
    for verdict in verdicts:
        if verdict.trace and (replay or not verdict.waived):
            _scene(verdict)
            _how_to_replay(verdict)
            for trap in traps_that_teach(verdict.name):
                say(f"  Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}")
    tally = Counter("waived" if verdict.waived else verdict.verdict for verdict in verdicts)
    say()
    say((", ".join(f"{tally[word]} {word}" for word in BADGES if tally[word]), "bold"))
    return exit_status(verdicts)


def show(
    traps: list[Trap], backend: Backend, replay: str | None, as_json: bool, in_full: bool
) -> int:
    results = []
    with ParallelLab(backend) as lab:
        if not as_json:
            _backend(backend)
        if not as_json and not in_full:
            say((f"{'trap':<26}{'promise':<12}{'buggy.py':<10}fixed.py", "dim"))
        grading = red_and_green(lab, traps, replay)
        for trap in traps:
            with nullcontext() if as_json else working(f"trap {trap.number}"):
                bug, fix = next(grading)
            results.append((trap, bug, fix))
            if not as_json:
                (_red_then_green if in_full else _matrix_row)(trap, bug, fix)
    if as_json:
        sides = [
            {
                "trap": trap.number,
                "name": trap.name,
                "buggy": _plain(bug),
                "fixed": [*map(_plain, fix)],
            }
            for trap, bug, fix in results
        ]
        _print_json(backend, traps=sides)
    return int(any(bug.verdict != "broken" or exit_status(fix) for _, bug, fix in results))


def _red_then_green(trap: Trap, bug: Verdict, fix: list[Verdict]) -> None:
    _heading(trap, trap.buggy)
    verdict_row(bug)
    say()
    draw(bug.trace)
    _how_to_replay(bug)
    say()
    _heading(trap, trap.fixed)
    verdict_rows(fix)


def _matrix_row(trap: Trap, bug: Verdict, fix: list[Verdict]) -> None:
    badge, style = BADGES[bug.verdict]
    label = f"{trap.number:>3}  {trap.title:<21}{trap.promise:<12}"
    say(label, (f"{badge:<10}", style), BADGES[_OVERALL[exit_status(fix)]])


def _backend(backend: Backend) -> None:
    paragraph(str(backend), ("backend: ", "dim"), style="dim")
    say()


def _heading(trap: Trap, path: Path) -> None:
    say((f"trap {trap.number}  {trap.title}  ", "bold"), path.name)


def _scene(verdict: Verdict) -> None:
    say()
    say((f"{verdict.name}, step by step:", "bold"))
    draw(verdict.trace)


def _how_to_replay(verdict: Verdict) -> None:
    if verdict.replay:
        say((f"  For this scene alone, add --replay {verdict.replay}", "dim"))


def _plain(verdict: Verdict) -> dict[str, Any]:
    return {
        "name": verdict.name,
        "verdict": verdict.verdict,
        "detail": verdict.detail,
        "timeline": [line for _, line in timeline(verdict.trace)],
        "replay": verdict.replay,
    }


def _print_json(backend: Backend, **fields: Any) -> None:
    print(json.dumps({"backend": backend.name, **fields}, indent=2))
