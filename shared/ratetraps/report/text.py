"""A verdict as plain text, for an assertion's message or a CI log."""

from ratetraps.report.abbreviate import short_detail
from ratetraps.report.timeline import printable, timeline
from ratetraps.search.verdict import Verdict


def failure(verdict: Verdict) -> str:
    if verdict.same_as:
        return f"{verdict.name} is broken by the same exception as {verdict.same_as}"
    lines = [f"{verdict.name} is {verdict.verdict}: {printable(short_detail(verdict.detail))}"]
    lines += [line for _, line in timeline(verdict.trace)]
    if verdict.replay:
        lines.append(f"To run only this test, add --replay {verdict.replay}")
    return "\n".join(lines)


def needless_waiver(verdict: Verdict) -> str:
    return f"{verdict.name} is waived, but kept: drop the waiver, or it will hide a later break"
