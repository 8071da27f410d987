"""`headers`, for an app: what Remaining and Reset tell a client is true."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from ratetraps.search.events import Pause, Retry, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, a_burst, any_pause
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import JUST_AFTER, Scenarios, Traffic, drain
from ratetraps.subject.headers import Told, told_by

ROUNDING = 1  # second. Many apps round Reset down


def _told(outcome: Outcome) -> list[Told]:
    return told_by(outcome.value) if outcome.admitted or outcome.refused else []


def _remaining(outcome: Outcome) -> list[int]:
    return [told.requests_left for told in _told(outcome) if told.requests_left is not None]


def _resets(outcome: Outcome, history: History) -> list[tuple[float, Told]]:
    waits = [(t.seconds_to_reset(history.began_at + outcome.ended), t) for t in _told(outcome)]
    return sorted((seconds, told) for seconds, told in waits if seconds is not None)


def wait_for_reset(refusal: Outcome, history: History) -> float | None:
    """Seconds after which a client that believes Reset must be admitted."""
    resets = _resets(refusal, history) if refusal.refused else []
    return min(resets[0][0], refusal.request.longest.full_rest) + ROUNDING if resets else None


def remaining_is_not_too_high(history: History) -> Iterator[Finding]:
    for outcomes in by_quota(history.outcomes).values():
        source = outcomes[0]  # the response that has promised the most
        said = 0  # its Remaining
        left = 0  # how many of those requests have not been made yet
        for outcome in outcomes:
            left -= not outcome.refused
            if (remaining := max(_remaining(outcome), default=0)) > left:
                left, said, source = remaining, remaining, outcome
            if outcome.refused and left > 0:
                template = "Remaining said {said}, but {who} was refused after {got:request} more."
                if source is outcome or said == left:
                    template = "Remaining said {said}, but {who} was refused."
                yield finding(template, outcome, [source], said=said, got=said - left)
                break


def remaining_is_not_too_low(history: History) -> Iterator[Finding]:
    """It judges a user's first burst, in which no old request can expire. One request is allowed
    for rounding."""
    for outcomes in by_quota(history.outcomes).values():
        first = outcomes[0]
        rate = outcomes[0].request.rates[0]
        soon = first.started + min(each.period for each in first.request.rates) / 2
        admitted = [o for o in takewhile(lambda o: o.admitted, outcomes) if o.ended < soon]
        said = [min(_remaining(outcome), default=rate.limit) for outcome in admitted]
        if said != sorted(said, reverse=True):
            continue  # a new window has begun
        for index, outcome in enumerate(admitted):
            more = len(admitted) - index - 1
            if more > said[index] + 1 + rate.earned_meanwhile(admitted[-1].ended - first.started):
                template = "Remaining said {said}, but {who} was admitted {more} more times."
                yield finding(template, admitted[-1], [outcome], said=said[index], more=more)
                break


def waiting_for_reset_is_enough(history: History) -> Iterator[Finding]:
    for outcomes in by_quota(history.outcomes).values():
        for refusal, retry in pairwise(outcomes):
            wait = wait_for_reset(refusal, history)
            if wait is not None and retry.refused and retry.started - refusal.ended >= wait:
                seconds, told = _resets(refusal, history)[0]
                template = (
                    "Reset said {reset}, which was {seconds:duration} away. After "
                    "{after:duration}, {who} was still refused. A client that waits until Reset "
                    "must be admitted."
                )
                after = retry.started - refusal.ended
                yield finding(
                    template, retry, [refusal], reset=told.reset, seconds=seconds, after=after
                )


def reset_is_not_too_late(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        for seconds, told in _resets(outcome, history):
            if seconds > outcome.request.longest.full_rest + ROUNDING:
                template = (
                    "Reset said {reset}, which is {seconds:duration} away. But the limit is "
                    "{rate}. Reset must be seconds from now, or a Unix time."
                )
                yield finding(template, outcome, reset=told.reset, seconds=seconds)


def retry_at_reset(request: Request) -> Retry:
    return Retry(request, wait_for_reset, early_by=-JUST_AFTER)


def a_whole_quota_and_a_wait(traffic: Traffic) -> Scenarios:
    """The quota is spent at the start of a window, or in two parts in the middle of one."""
    ana = traffic.request()
    drains = [drain(ana), retry_at_reset(ana), drain(ana)]
    yield Scenario(drains)
    half = Send(ana, ana.rate.limit // 2)
    yield Scenario([traffic.some_time(ana), half, Pause(0.3 * ana.rate.period), *drains])


def a_retry(traffic: Traffic, request: Request) -> list[Event]:
    return [any_pause(traffic, request), drain(request), retry_at_reset(request)]


PROMISE = Promise(
    title="Remaining and Reset are correct",
    goal="If Remaining says 4, the client can make 4 more requests. A refused client that waits "
    "until Reset is admitted.",
    rules=[
        remaining_is_not_too_high,
        remaining_is_not_too_low,
        reset_is_not_too_late,
        waiting_for_reset_is_enough,
    ],
    quick_examples=[a_whole_quota_and_a_wait],
    workload=Workload(moves=[a_burst, a_retry]),
)
