"""The page that `audit --html` writes."""

from collections.abc import Sequence
from pathlib import Path

from ratetraps.audit.audit import Audit
from ratetraps.audit.causes import matching_traps
from ratetraps.course.pages import recordings_of
from ratetraps.lab import Lab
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
    remarks = {
        verdict.name: [
            f"Taught by trap {trap.number}, {trap.title}: ratetraps show {trap.number}"
            for trap in matching_traps(verdict, algorithm)
        ]
        for verdict in verdicts
        if verdict.trace and not verdict.same_as
    }
    shown = [v for v in verdicts if not v.same_as and (replay or not v.waived)]
    section = Section(
        Path(job.target.name).name,
        verdicts,
        recordings_of(lab, job.check, shown, replay),
        remarks,
        f"It behaves like {algorithm}." if algorithm else "",
    )
    redactor = job.redactor(lab, include_logs=include_logs)
    return document("ratetraps audit", [section], lab.backend.name, redactor)
