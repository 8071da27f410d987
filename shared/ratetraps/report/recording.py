"""Runs a scene once more, in detail, to get all that the viewer shows.

The first run has told us which rows are shown. The lab repeats a scene exactly, so the second run
needs the source line and the keys at only those rows, however many requests are folded away.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ratetraps.lab import CannotJudge, Lab, Program
from ratetraps.lab.details import DetailedTrace, Snapshot
from ratetraps.lab.trace import Allowance, Answer, Row
from ratetraps.promises import Broken, Verdict
from ratetraps.promises.check import Check
from ratetraps.report.abbreviate import abbreviate


@dataclass(frozen=True)
class Recording:
    program: Program
    goal: str  # of the promise
    verdict: Verdict
    lines: dict[int, int | None] = field(default_factory=dict)  # by the row's number
    snapshots: dict[int, Snapshot] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    allowance: Allowance | None = None


def record(lab: Lab, check: Check, verdict: Verdict, replay: str | None = None) -> Recording:
    """`replay` names the scene of a verdict that is kept. A file that does not do the same again
    gets its rows with no details."""
    plain = Recording(check.source.program, check.promise.goal, verdict)
    scene = (verdict.replay or replay or "").partition(":")[2]
    with suppress(CannotJudge), lab.in_detail(_shown(verdict.trace)):
        if check.replay(lab, scene).trace == verdict.trace:
            # The last count that was judged may have held, with the fault in something else.
            missed = [allowance for allowance in lab.trace.allowances[-1:] if not allowance.holds]
            return _with_details(plain, lab, missed)
    return plain


def record_alike(lab: Lab, broken: Check, other: Check) -> Recording:
    """Run `other` through the first scene that `broken` fails."""
    subject = broken.source.load(lab)
    lab.begin(recording=False)
    try:
        broken.promise.run_scenes(lab, subject)
    except Broken:
        scene = lab.scene
    else:
        raise CannotJudge(f"{subject.program.path.name} fails no scene of {broken.name}")
    lab.begin(scene)
    with suppress(Broken):
        broken.promise.run_scenes(lab, subject)
    counts_judged = len(lab.trace.allowances)
    is_about_a_count = counts_judged and not lab.trace.allowances[-1].holds

    subject = other.source.load(lab)

    def run() -> Verdict:
        lab.begin(scene)
        try:
            other.promise.run_scenes(lab, subject)
        except Broken as error:
            rows = lab.trace.rows_of_failure(error.call_id)
            return Verdict(other.name, "broken", str(error), rows)
        detail = "it holds in the scene that broke the bug"
        return Verdict(other.name, "kept", detail, lab.trace.rows)

    with lab.in_detail(_shown(run().trace)):
        plain = Recording(subject.program, other.promise.goal, run())
    same_count = lab.trace.allowances[:counts_judged][-1:] if is_about_a_count else []
    return _with_details(plain, lab, same_count)


def _shown(rows: list[Row]) -> set[int]:
    return {row.number for row in abbreviate(rows)}


def _with_details(plain: Recording, lab: Lab, allowance: list[Allowance]) -> Recording:
    trace = lab.trace
    assert isinstance(trace, DetailedTrace)
    return replace(
        plain,
        lines=trace.lines,
        snapshots=trace.snapshots,
        answers=trace.answers,
        allowance=next(iter(allowance), None),
    )
