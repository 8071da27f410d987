"""Rules that compare a history with that of its scenario's comparison."""

from collections.abc import Iterator

from ratetraps.search.finding import Allowance, Finding, finding
from ratetraps.search.history import History, spent, split_at_pauses


def same_count_as_the_comparison(history: History) -> Iterator[Finding]:
    """The comparison is the same traffic on one server, one request at a time."""
    return differences_from_the_comparison(history, tolerance=0)


def refusals_cost_nothing(history: History) -> Iterator[Finding]:
    """The comparison is the same traffic without some of the refused requests."""
    if history.comparison:
        got, due = spent(history.outcomes), spent(history.comparison.outcomes)
        if got < due - 1:
            template = (
                "In this whole test, {who} got {got:token}. Without the refused requests, the "
                "same test gives {due}. A refused request must not cost anything."
            )
            yield finding(template, history.outcomes[-1], got=got, due=due)


def differences_from_the_comparison(history: History, tolerance: int) -> Iterator[Finding]:
    """After each burst, the total so far must equal that of the comparison. A limiter may rightly
    earn more or less while it sleeps."""
    if not history.comparison:
        return
    got = due = 0
    both = [*history.outcomes, *history.comparison.outcomes]
    seconds = sum(outcome.duration for outcome in both)
    slack = tolerance + max(rate.earned_meanwhile(seconds) for rate in both[0].request.rates)
    pause = both[0].rate.period / 100  # a longer one ends a burst
    bursts = (split_at_pauses(run.outcomes, pause) for run in (history, history.comparison))
    for own, plain in zip(*bursts, strict=False):
        got += spent(own)
        due += spent(plain)
        if abs(got - due) > slack:
            wrong = [outcome for outcome in own if outcome.admitted == (got > due)] or own
            template = (
                "By {time}, {who} was admitted {got:time}. When the same requests go one at a "
                "time to one healthy server, {due} are admitted."
            )
            if got > due and any(outcome.refused and not outcome.steps for outcome in plain):
                template += " That server then refuses from its memory, without asking Redis."
            allowance = Allowance(own[0].who, 0, own[-1].ended, got, due - slack, due + slack)
            yield finding(template, wrong[-1], own, allowance, got=got, due=due)
            return
