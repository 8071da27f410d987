"""Turns a failure into a verdict that a person can follow: a simple case, and its cause."""

import math
from contextlib import suppress
from dataclasses import replace

from ratetraps.lab import CannotJudge
from ratetraps.lab.trace import Row
from ratetraps.search.causes import Cause, cause_of
from ratetraps.search.code_hints import with_hint
from ratetraps.search.evidence import rows_of_finding
from ratetraps.search.explorer import Explorer, Failure, choices_text
from ratetraps.search.history import History
from ratetraps.search.runner import Runner
from ratetraps.search.shrink import shrink
from ratetraps.search.stream import Stream
from ratetraps.search.verdict import Verdict
from ratetraps.subject.file import Subject

_NUDGE = 0.002  # seconds
_UPTIME = "As on separate machines, each server's monotonic clock started at a different time."
_EXACT_TIMING = "This needs exact timing: it does not happen if the requests are 2 ms off."
_LATE_TIMERS = "The lab fired some timers late. That may be the cause, if your code relies on them."


def simplest(stream: Stream, explorer: Explorer, label: str, failure: Failure) -> Failure:
    """A quick example is shown as it was written."""
    if stream.find(label)[0] in stream.promise.quick_examples:
        return failure
    shorter = shrink(explorer, _at_a_simpler_rate(stream, explorer, label, failure))
    with suppress(CannotJudge):  # shrinking makes longer pauses, and so more timers may be late
        return explorer.confirmed(shorter) or failure
    return failure


def _at_a_simpler_rate(stream: Stream, explorer: Explorer, label: str, failure: Failure) -> Failure:
    for scenario in stream.at_simpler_rates(label):
        if scenario == failure.scenario:
            break
        with suppress(CannotJudge):
            simpler = explorer.first_failure(scenario)
            if simpler and simpler.finding.rule == failure.finding.rule:
                return simpler
    return failure


def broken(stream: Stream, explorer: Explorer, label: str, failure: Failure) -> Verdict:
    """Check that the failure repeats, make it simpler, and then record its timeline."""
    explorer.max_requests = math.inf  # that maximum is for the search, which is over
    if not _fails_again(explorer, failure):
        raise CannotJudge(
            "the same test gave a different result the second time. The file has state or "
            "randomness that the lab cannot reset"
        )
    replay = f"{stream.name}:{label}{choices_text(failure.choices).rstrip('.')}"
    failure = simplest(stream, explorer, label, failure)
    found = failure.finding
    notes = _circumstances(explorer, failure)
    rows, cause = _timeline(stream.subject, failure)
    if cause:
        notes.insert(0, cause.sentence)
    detail = " ".join([str(found).removesuffix(".") + ".", *notes]) if notes else str(found)
    detail = with_hint(detail, found, rows, stream.subject.program)
    example, _ = stream.find(label)
    return Verdict(
        stream.name,
        "broken",
        detail,
        rows,
        replay,
        example=example.__name__ if example else None,
        error=found.error if found.is_exception else None,
        finding=found,
        cause=cause.kind if cause else None,
    )


def _fails_again(explorer: Explorer, failure: Failure, *, same_uptime: bool = False) -> bool:
    explorer.lab.begin(recording=explorer.promise.reads_script_calls, same_uptime=same_uptime)
    scenario = failure.scenario.without_control_runs()
    return bool(explorer.failure_in(scenario, failure.choices, skip_impossible=same_uptime))


def _circumstances(explorer: Explorer, failure: Failure) -> list[str]:
    """One sentence for each condition of the failure that a reader would not assume."""
    events = list(failure.scenario)[: failure.event_count]
    notes = [*dict.fromkeys(event.circumstance for event in events if event.circumstance)]
    if failure.late_timer_count:
        notes.append(_LATE_TIMERS)
    with suppress(CannotJudge):
        if not failure.choices and _needs_exact_timing(explorer, failure):
            notes.append(_EXACT_TIMING)
        if failure.server_count > 1 and not _fails_again(explorer, failure, same_uptime=True):
            notes.append(_UPTIME)
    return notes


def run_with_trace(
    subject: Subject, failure: Failure, *, last_call: int = 0, skip_impossible: bool = False
) -> History:
    """Run the events that show a failure. Their rows are then in the lab's trace."""
    subject.lab.begin()
    runner = Runner(subject, failure.choices, last_call=last_call, skip_impossible=skip_impossible)
    return failure.scenario.with_only(list(failure.scenario)[: failure.event_count]).run(runner)


def _timeline(subject: Subject, failure: Failure) -> tuple[list[Row], Cause | None]:
    """It ends with the last request that shows the failure."""
    found, lab = failure.finding, subject.lab
    marked = found.outcome.call if found.outcome else 0
    last_call = 0 if any(other.call > marked for other in found.related) else marked
    outcomes = run_with_trace(subject, failure, last_call=last_call).outcomes
    cause = cause_of(found, outcomes, lab.trace, subject.stored())
    return rows_of_finding(lab.trace, found, outcomes), cause


def _needs_exact_timing(explorer: Explorer, failure: Failure) -> bool:
    """Whether the failure is gone when things happen a little later, and a little sooner."""
    scenario = failure.scenario.without_control_runs()
    for seconds in (_NUDGE, -_NUDGE):
        nudged = replace(scenario, events=[event.nudged(seconds) for event in scenario.events])
        if nudged == scenario or explorer.failure_in(nudged, failure.choices):
            return False
    return True
