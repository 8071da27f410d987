"""The page that `audit --html` writes."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from ratetraps.audit.advice import advice_for, worst_first
from ratetraps.audit.audit import Audit
from ratetraps.audit.causes import matching_traps
from ratetraps.audit.settings import Command
from ratetraps.lab import CannotJudge, Lab
from ratetraps.report.html import Section, document
from ratetraps.search.verdict import Verdict


def audit_page(
    lab: Lab,
    job: Audit,
    verdicts: Sequence[Verdict],
    algorithm: str | None,
    replay: str | None,
    *,
    include_logs: bool,
) -> str:
    verdicts, recordings = worst_first(verdicts), {}
    for verdict in verdicts:
        if verdict.trace and not verdict.same_as and (replay or not verdict.waived):
            with suppress(CannotJudge):  # the file has gone since it was judged
                recordings[verdict.name] = job.method.recording(lab, verdict, replay)
    remarks = {
        v.name: [*_remarks(job, v, algorithm)] for v in verdicts if v.trace and not v.same_as
    }
    title = job.target.name if isinstance(job.target, Command) else Path(job.target.name).name
    summary = f"It behaves like {algorithm}." if algorithm else ""
    section = Section(title, verdicts, recordings, remarks, summary, job.method.left_out)
    redactor = job.redactor(lab, include_logs=include_logs)
    return document("ratetraps audit", [section], lab.backend.name, redactor)


def _remarks(job: Audit, verdict: Verdict, algorithm: str | None) -> Iterator[str]:
    if advice := advice_for(verdict, job.method.survey):
        yield f"The harm is {advice.harm}. {advice.text}"
    for trap in matching_traps(verdict, algorithm):
        yield f"Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}"
