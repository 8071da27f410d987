"""The audit as an assertion, for your own test suite. It needs no plugin and no fixture."""

from collections.abc import Sequence
from pathlib import Path

from ratetraps.course.audit import Audit
from ratetraps.lab import choose_backend
from ratetraps.promises.workers import ParallelLab
from ratetraps.report.timeline import printable, timeline


def assert_keeps_promises(
    path: str | Path,
    *,
    limit: int | None = None,
    period: int | None = None,
    waive: Sequence[str] = (),
    backend: str | None = None,
) -> None:
    """Fail, with timelines, unless the limiter in `path` keeps each promise that is not waived."""
    __tracebackhide__ = True
    audit = Audit(Path(path), limit, period, waive)
    with ParallelLab(choose_backend(backend)) as lab:
        failures = [v for v in audit.run(lab) if v.verdict != "kept" and not v.waived]
    if failures:
        lines = [f"{path} does not keep: {', '.join(verdict.name for verdict in failures)}"]
        for verdict in failures:
            lines += ["", f"{verdict.name} is {verdict.verdict}: {printable(verdict.detail)}"]
            lines += [line for _, line in timeline(verdict.trace)]
        raise AssertionError("\n".join(lines))
