"""Runs a scenario once more, in detail, to get all that the viewer shows.

The first run has told us which rows are shown. The lab repeats a scenario exactly, so the second
run needs the source line and the keys at only those rows, however many requests are folded away.
"""

from contextlib import suppress
from dataclasses import dataclass, field, replace

from ratetraps.lab import CannotJudge, Lab, Program
from ratetraps.lab.details import DetailedTrace, Snapshot
from ratetraps.lab.trace import Answer, Row
from ratetraps.report.abbreviate import abbreviate
from ratetraps.search.check import Check
from ratetraps.search.events import Pause, PauseUntilExpiry
from ratetraps.search.evidence import rows_of_finding
from ratetraps.search.explain import run_with_trace, simplest
from ratetraps.search.explorer import Explorer, Failure
from ratetraps.search.finding import Allowance
from ratetraps.search.runner import Runner
from ratetraps.search.verdict import Verdict
from ratetraps.subject.file import Subject

_SAME_TIME = 0.01  # seconds. A fix takes other steps than its bug, so its times differ a little


@dataclass(frozen=True)
class Recording:
    program: Program
    goal: str  # of the promise
    verdict: Verdict
    lines: dict[int, int | None] = field(default_factory=dict)  # by the row's number
    snapshots: dict[int, Snapshot] = field(default_factory=dict)
    answers: list[Answer] = field(default_factory=list)
    allowance: Allowance | None = None
    files: dict[int, Program] = field(default_factory=dict)  # of the lines that are in other files
    other: Program | None = None  # for a trap's bug, its fix. For the fix, the bug


def record(lab: Lab, check: Check, verdict: Verdict, replay: str | None = None) -> Recording:
    """`replay` names the scenario of a verdict that is kept. A file that does not do the same again
    gets its rows with no details."""
    plain = Recording(check.source.program, check.promise.goal, verdict)
    scenario = (verdict.replay or replay or "").partition(":")[2]
    with suppress(CannotJudge), lab.in_detail(abbreviate(verdict.trace)):
        if check.replay(lab, scenario).trace == verdict.trace:
            return _with_details(plain, lab, verdict.finding.allowance if verdict.finding else None)
    return plain


def record_alike(lab: Lab, bug: Check, fix: Check, replay: str) -> Recording:
    """Run `fix` through the scenario in which `bug` fails at `replay`."""
    stream, explorer, label, failure = bug.find(lab, replay.partition(":")[2])
    if not failure:
        raise CannotJudge(f"{bug.source.program.path.name} does not break {replay}")
    failure = _with_fixed_pauses(stream.subject, simplest(stream, explorer, label, failure))

    explorer = Explorer(fix.promise, fix.source.load(lab))
    scenario = failure.scenario.without_control_runs()
    broken = explorer.failure_in(scenario, failure.choices, skip_impossible=True)

    def rows_of_fix() -> list[Row]:
        """The request that went wrong with the bug is unfolded, but not marked."""
        outcomes = run_with_trace(explorer.subject, failure, skip_impossible=True).outcomes
        rows = rows_of_finding(lab.trace, replace(found, step=None, remark=""), outcomes)
        return [row._replace(marked=False) for row in rows]

    found = failure.finding
    with lab.in_detail(abbreviate(rows_of_fix())):
        rows = rows_of_fix()
    verdict = Verdict(fix.name, "kept", "The fix passes the same test that the bug fails.", rows)
    if broken:
        verdict = replace(verdict, verdict="broken", detail=str(broken.finding))
    allowance = failure.finding.allowance
    plain = Recording(fix.source.program, fix.promise.goal, verdict)
    allowance = allowance and _counted_again(allowance, lab.trace.answers)
    return replace(_with_details(plain, lab, allowance), other=bug.source.program)


def _with_fixed_pauses(bug: Subject, failure: Failure) -> Failure:
    """The fix's keys expire at other times, but it must pause for as long as the bug did."""
    runner, events = Runner(bug, failure.choices), list(failure.scenario)
    failure.scenario.run(runner)
    for index, end in enumerate(runner.event_ends):
        if isinstance(events[index], PauseUntilExpiry):
            events[index] = Pause(end.seconds)
    return failure._replace(scenario=replace(failure.scenario, set_up=(), events=events, ending=()))


def _counted_again(allowance: Allowance, answers: list[Answer]) -> Allowance:
    """The same span and bounds, with the count of these answers."""
    since, until = allowance.since - _SAME_TIME, allowance.until + _SAME_TIME
    own = [a for a in answers if a.who == allowance.who and since <= a.time <= until]
    until = own[-1].time if own else allowance.until
    return allowance._replace(until=until, admitted=sum(answer.admitted for answer in own))


def _with_details(plain: Recording, lab: Lab, allowance: Allowance | None) -> Recording:
    trace = lab.trace
    assert isinstance(trace, DetailedTrace)
    details = trace.lines, trace.snapshots, trace.answers
    return Recording(plain.program, plain.goal, plain.verdict, *details, allowance, trace.files)
