"""What `build` prints: each stage's verdicts, and the brief of the stage to work on."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from ratetraps.cli import files, report, study
from ratetraps.cli.screen import (
    BADGES,
    paragraph,
    repeated,
    say,
    verdict_row,
    verdict_rows,
    working,
)
from ratetraps.course import exercises, progress
from ratetraps.course.builds import Build
from ratetraps.course.causes import lessons_for
from ratetraps.course.exercise import Exercise, Stage
from ratetraps.course.progress import Progress
from ratetraps.course.traps import all_traps
from ratetraps.lab import Backend
from ratetraps.report import json
from ratetraps.search.check import SearchOptions
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.search.workers import ParallelLab


def started(build: Build, state: Progress) -> None:
    say("Wrote ", (str(exercises.path_of(build)), "bold"))
    study.remind_of_npm(build)
    say()
    brief(build, state.stage(build))
    study.suggest(
        (f"watch {build.name}", "check your file each time you save"),
        (f"hint {build.name}", "get a nudge"),
    )


def check(
    build: Build,
    file: Path | None,
    backend: Backend,
    replay: str | None,
    options: SearchOptions,
    as_json: bool,
    html: Path | None,
) -> int:
    """Grade the learner's exercise up to the first stage that fails, or every stage of `file`."""
    path = file or exercises.answer_to(build)
    counts = progress.counts(build, path, replay, options)
    files.prepare({"--html": html}, [path])
    with ParallelLab(backend) as lab:
        grading = build.grade(lab, path, replay, options, every_stage=bool(file))
        if counts:
            grading = progress.recorded(lab, build, grading)
        if as_json:
            verdicts = list(grading)
            print(_document(build, verdicts, backend))
        else:
            report.backend_line(backend)
            report.heading(build, path)
            verdicts = verdict_rows(grading) if replay else stage_rows(build, grading)
        report.write_page(html, lab, build, path, verdicts, replay)
    if as_json:
        return exit_status(verdicts)

    report.first_failure(verdicts)
    for verdict in [verdict for verdict in verdicts if verdict.replay][:1]:
        report.how_to_replay(verdict)
    status = exit_status(verdicts)
    if status == 1 and not replay:
        say()
        failure = next(verdict for verdict in verdicts if verdict.verdict == "broken")
        brief(build, build.stage_of(failure.name), failure)
    if counts:
        study.after_check(build, study.current_progress(backend.name), status)
    return status


def stage_rows(build: Exercise, grading: Iterable[Verdict]) -> list[Verdict]:
    """Print each stage as it is done, with the verdicts of one that has not passed."""
    seen: list[Verdict] = []
    with working("checking"):
        for stage, verdicts in _by_stage(build, iter(grading)):
            badge, style = BADGES[report.OVERALL[exit_status(verdicts)]]
            promises = (", ".join(stage.promises), "dim")
            say(f"stage {stage.number}  {stage.name:<20}", (f"{badge:<9}", style), promises)
            for verdict in verdicts:
                same = repeated(verdict, seen)
                if verdict.verdict == "broken" or (verdict.verdict == "unknown" and not same):
                    verdict_row(verdict, same)
                seen.append(verdict)
    return seen


def brief(build: Exercise, stage: Stage, failure: Verdict | None = None) -> None:
    """It links to the lesson for the cause of `failure`, by default to all of the stage's."""
    say((f"Stage {stage.number} of {len(build.stages)}: {stage.name}", "bold"))
    for line in stage.brief.splitlines():
        say(line)
    wanted = [*stage.traps.values()]
    if failure:
        own = [stage.traps[failure.name]] if failure.name == build.promise else []
        wanted = [trap.number for trap in lessons_for(failure)] or own
    if traps := [trap for trap in all_traps(build.language) if trap.number in wanted]:
        lessons = ", ".join(f"{trap.number} ({trap.title})" for trap in traps)
        paragraph(f"To go deeper: ratetraps lesson {lessons}", style="dim")


def _by_stage(build: Exercise, grading: Iterator[Verdict]) -> Iterator[tuple[Stage, list[Verdict]]]:
    for first in grading:
        stage = build.stage_of(first.name)
        yield stage, [first, *islice(grading, len(stage.promises) - 1)]


def _document(build: Build, verdicts: list[Verdict], backend: Backend) -> str:
    stages = []
    for stage in build.stages:
        own = [verdict for verdict in verdicts if verdict.name in stage.promises]
        status = exit_status(own)
        is_judged = status or len(own) == len(stage.promises)
        stages.append(
            {
                "stage": stage.number,
                "name": stage.name,
                "verdict": report.OVERALL[status] if is_judged else "skipped",
                "promises": list(stage.promises),
            }
        )
    promises = [json.fields(v) | {"stage": build.stage_of(v.name).number} for v in verdicts]
    return json.document(backend, algorithm=build.name, stages=stages, promises=promises)
