"""Runs a scene once more, in detail, to get all that the viewer shows.

The first run has told us which rows are shown. The lab repeats a scene exactly, so the second run
needs the source line and the keys at only those rows, however many requests are folded away.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

from ratetraps.lab import CannotJudge, Lab, Program
from ratetraps.lab.details import DetailedTrace, Snapshot
from ratetraps.lab.replay import Pass
from ratetraps.lab.trace import Allowance, Answer
from ratetraps.promises import Broken, Subject, Verdict
from ratetraps.promises.check import Check
from ratetraps.promises.search.search import Failure, Search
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
    with suppress(CannotJudge), lab.in_detail(abbreviate(verdict.trace)):
        if check.replay(lab, scene).trace == verdict.trace:
            return _with_details(plain, lab, _missed(lab))
    return plain


def record_alike(lab: Lab, bug: Check, fix: Check, replay: str) -> Recording:
    """Run `fix` through the scene, or the shrunk scenario, in which `bug` fails at `replay`."""
    subject = bug.source.load(lab)
    run = _failure(bug, subject, replay.partition(":")[2])
    run(subject)
    counts_judged, missed = len(lab.trace.allowances), _missed(lab)

    subject = fix.source.load(lab)
    with lab.in_detail(abbreviate(run(subject).trace)):
        plain = Recording(subject.program, fix.promise.goal, run(subject))
    same_count = lab.trace.allowances[:counts_judged][-1:] if missed else []
    return _with_details(plain, lab, same_count)


def _failure(check: Check, bug: Subject, scene: str) -> Callable[[Subject], Verdict]:
    """What `bug` fails, in a form that any file can be run through."""
    lab, scenarios = bug.lab, dict(check.scenarios(bug))
    if scene in scenarios:
        search, scenario = scenarios[scene]
        lab.begin(recording=search.needs_script_calls)
        if failure := search.find(bug, scenario):
            return partial(_run_scenario, check.name, search, failure)
    else:
        lab.begin(scene, recording=False)
        try:
            check.promise.run_scenes(lab, bug)
        except Broken as error:
            return partial(_run_scene, check, lab.scene, error.call_id)
    raise CannotJudge(f"{bug.program.path.name} does not break {check.name} at {scene}")


def _run_scene(check: Check, scene: list[Pass], call: int, subject: Subject) -> Verdict:
    lab = subject.lab
    lab.begin(scene)
    try:
        check.promise.run_scenes(lab, subject)
    except Broken as error:
        return Verdict(check.name, "broken", str(error), lab.trace.rows_of_failure(error.call_id))
    return _held(check.name, lab, call)


def _run_scenario(name: str, search: Search, failure: Failure, subject: Subject) -> Verdict:
    lab, outcome = subject.lab, failure.finding.outcome
    lab.begin()
    if search.reproduces(subject, failure):
        return Verdict(name, "broken", "it breaks the same rule as the bug", lab.trace.rows)
    return _held(name, lab, outcome.call if outcome else 0)


def _held(name: str, lab: Lab, call: int) -> Verdict:
    """The call at which the bug went wrong is unfolded, as it is in the bug's timeline."""
    rows = lab.trace.rows_of_failure(call) if call else lab.trace.rows
    unmarked = [row._replace(marked=False) for row in rows]
    return Verdict(name, "kept", "it holds in the scene that broke the bug", unmarked)


def _missed(lab: Lab) -> list[Allowance]:
    """The last count that was judged, unless it held and the fault is in something else."""
    return [allowance for allowance in lab.trace.allowances[-1:] if not allowance.holds]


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
