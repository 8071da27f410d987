"""Rules that find a request which takes too long."""

from collections.abc import Iterator

from ratetraps.promises.rules.tolerances import MAX_WAIT_SECONDS
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History


def every_request_is_answered(history: History) -> Iterator[Finding]:
    """Without this rule, a request that never ends makes the verdict `unknown`."""
    if (stop := history.stop) and stop.kind == "no answer":
        template = "A request never got an answer: {reason}"
        if stop.fault:
            template = "While Redis {fault.value}, a request must still get an answer. " + template
        yield finding(template, reason=stop.text, fault=stop.fault)


def waits_are_short(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        if outcome.waited > MAX_WAIT_SECONDS:
            template = "A request"
            if outcome.in_crowd:
                template += " that ran at the same time as others"
            template += " took {waited:duration}, although Redis was working. "
            template += "It may take at most {most:duration}."
            yield finding(template, outcome, waited=outcome.waited, most=MAX_WAIT_SECONDS)
