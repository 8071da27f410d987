"""The `audit` command: what it is aimed at, and what it prints and writes."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ratetraps.audit.audit import App, Audit
from ratetraps.audit.causes import matching_traps
from ratetraps.cli import files, report
from ratetraps.cli.screen import BADGES, complain, paragraph, say, verdict_row, working
from ratetraps.course.exercise import CourseError
from ratetraps.lab import Backend, Lab
from ratetraps.report import json, junit, text
from ratetraps.search.verdict import Verdict, exit_status
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.route import Route


def target(file: Path | None, app: str | None, options: dict[str, Any]) -> Path | App:
    """What to audit. `options` are those that only an app takes."""
    given = {name: value for name, value in options.items() if value not in (None, ())}
    if file and not app:
        for name in given:
            raise CourseError(f"--{name.replace('_', '-').removesuffix('s')} needs --app")
        return file
    if file or not app:
        raise CourseError("give either a FILE that defines allow(), or --app")
    headers = {}
    for header in given.pop("headers", ()):
        name, colon, value = header.partition(":")
        if not colon:
            raise CourseError(f"--header takes 'Name: value', not {header!r}")
        headers[name] = value.strip()
    redis_env = given.pop("redis_env", App.redis_env)
    return App(app, Route(headers=headers, **given), redis_env)


def run(
    job: Audit,
    backend: Backend,
    replay: str | None,
    as_json: bool,
    junit_file: Path | None,
    html: Path | None,
    *,
    include_logs: bool,
) -> int:
    if include_logs and not (html or junit_file):
        raise CourseError("--include-logs needs --html or --junit")
    files.prepare({"--junit": junit_file, "--html": html}, [job.path])
    with ParallelLab(backend) as lab:
        verdicts = list(job.run(lab, replay)) if as_json else _rows(job, lab, replay)
        algorithm = job.algorithm(lab, verdicts)
        if all(verdict.verdict == "unknown" for verdict in verdicts):
            html, junit_file = _unless_it_exists(html), _unless_it_exists(junit_file)
        if html:
            from ratetraps.audit.page import audit_page

            page = audit_page(lab, job, verdicts, algorithm, replay, include_logs=include_logs)
            files.write(html, page.encode())
        if junit_file:
            redactor = job.redactor(lab, include_logs=include_logs)
            files.write(junit_file, junit.document(job.target.name, verdicts, redactor))
    if as_json:
        rows = [
            json.audit_fields(v, [trap.number for trap in matching_traps(v, algorithm)])
            for v in verdicts
        ]
        print(json.document(backend, algorithm=algorithm, promises=rows))
    else:
        _findings(verdicts, algorithm, replayed=bool(replay))
        _summary(verdicts, algorithm)
    return exit_status(verdicts)


def _unless_it_exists(file: Path | None) -> Path | None:
    """An audit that judged nothing, as after a mistyped --app, must not replace a real report."""
    if file and file.is_file() and file.stat().st_size:
        complain(f"nothing could be judged, so the earlier {file} is left as it was")
        return None
    return file


def _rows(job: Audit, lab: Lab, replay: str | None) -> list[Verdict]:
    """Print each verdict as it arrives. One that repeats an earlier finding gets no row."""
    report.backend_line(lab.backend)
    say(("audit  ", "bold"), job.target.name)
    verdicts: list[Verdict] = []
    with working("checking"):
        for verdict in job.run(lab, replay):
            if not verdict.same_as and not _same_obstacle(verdict, verdicts):
                verdict_row(verdict)
            verdicts.append(verdict)
    for index, verdict in enumerate(verdicts):
        if also := [other.name for other in verdicts if other.same_as == verdict.name]:
            paragraph(f"The exception under {verdict.name} also breaks {', '.join(also)}.", "  ")
        also = [other.name for other in verdicts[index + 1 :] if _same_obstacle(other, [verdict])]
        if also and not _same_obstacle(verdict, verdicts[:index]):
            paragraph(f"Unknown for the same reason as {verdict.name}: {', '.join(also)}.", "  ")
    return verdicts


def _same_obstacle(verdict: Verdict, others: Sequence[Verdict]) -> bool:
    return verdict.verdict == "unknown" and any(other.detail == verdict.detail for other in others)


def _findings(verdicts: Sequence[Verdict], algorithm: str | None, *, replayed: bool) -> None:
    for verdict in verdicts:
        if verdict.trace and not verdict.same_as and (replayed or not verdict.waived):
            report.step_by_step(verdict)
            report.how_to_replay(verdict)
            for trap in matching_traps(verdict, algorithm):
                say(f"  Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}")


def _summary(verdicts: Sequence[Verdict], algorithm: str | None) -> None:
    say()
    if algorithm:
        say(f"It behaves like {algorithm}.")
    for verdict in verdicts:
        if verdict.waived and verdict.verdict == "kept":
            paragraph(text.needless_waiver(verdict), style="yellow")
    tally = Counter("waived" if verdict.waived else verdict.verdict for verdict in verdicts)
    say((", ".join(f"{tally[word]} {word}" for word in BADGES if tally[word]), "bold"))
