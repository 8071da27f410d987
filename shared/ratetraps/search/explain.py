"""Turns a failure into a verdict that a person can follow: a simple case, and its cause."""

from contextlib import suppress

from ratetraps.lab import CannotJudge
from ratetraps.search.hints import with_hint
from ratetraps.search.judge import Failure, Judge, choices_text
from ratetraps.search.stream import Stream
from ratetraps.search.verdict import Verdict

_UPTIME = "As on separate machines, each server's monotonic clock started at a different time."
_EXACT_TIMING = "This needs exact timing: it does not happen if the requests are 2 ms off."


def simplest(stream: Stream, judge: Judge, label: str, failure: Failure) -> Failure:
    """A teaching example is shown as it was written."""
    if stream.find(label)[0] in stream.promise.teaching:
        return failure
    for scenario in stream.at_simpler_rates(label):
        if scenario == failure.scenario:
            break
        with suppress(CannotJudge):
            simpler = judge.search(scenario, with_control=True)
            if simpler and simpler.finding.rule == failure.finding.rule:
                return judge.shrunk(simpler)
    return judge.shrunk(failure)


def broken(stream: Stream, judge: Judge, label: str, failure: Failure) -> Verdict:
    def fails_again(*, same_uptime: bool = False) -> bool:
        judge.lab.begin(recording=stream.promise.reads_script_calls, same_uptime=same_uptime)
        scenario, choices = failure.scenario, failure.choices
        return bool(judge.judge(scenario, choices, with_control=False, borrowed=same_uptime))

    if not fails_again():
        raise CannotJudge(
            "the same test gave a different result the second time. The file has state or "
            "randomness that the lab cannot reset"
        )
    replay = f"{stream.name}:{label}{choices_text(failure.choices).rstrip('.')}"
    failure = simplest(stream, judge, label, failure)
    notes = [event.circumstance for event in list(failure.scenario)[: failure.events]]
    with suppress(CannotJudge):
        notes += [_EXACT_TIMING] * (not failure.choices and judge.needs_exact_timing(failure))
        notes += [_UPTIME] * (failure.servers > 1 and not fails_again(same_uptime=True))

    found, (rows, cause) = failure.finding, judge.timeline(failure)
    notes = [note for note in dict.fromkeys([cause.sentence if cause else "", *notes]) if note]
    detail = " ".join([str(found).removesuffix(".") + ".", *notes]) if notes else str(found)
    detail = with_hint(detail, found, rows, stream.subject.program)
    error = found.facts["error"] if found.facts.get("kind") == "exception" else None
    kind = cause.kind if cause else None
    return Verdict(stream.name, "broken", detail, rows, replay, False, error, found, kind)
