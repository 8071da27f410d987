"""Rules that every sound rate limiter obeys, whatever its algorithm. Each is a pure function.

Below, the limit is L requests in P seconds. A request is decided at some moment between its start
and its end, so each rule takes the one that favours the limiter.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator

from ratetraps.lab.trace import Allowance, clock_face
from ratetraps.promises.broken import count
from ratetraps.promises.rate import Rate, since_edge
from ratetraps.promises.search.history import Finding, History, Outcome, by_quota
from ratetraps.promises.search.scenario import Quota

MILLISECOND = 0.001  # a limiter may round its clock to these


# Not too many


def within_the_rate(history: History) -> Iterator[Finding]:
    """Any interval of length T has at most L + T * L / P + 1 admissions."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate, admitted, first = quota.rate, [o for o in outcomes if o.admitted], 0
        for last, outcome in enumerate(admitted):
            # Start again from here if the user has since earned back all that they spent.
            if (outcome.started - admitted[first].started) / rate.interval >= last - first:
                first = last
            seconds = outcome.ended - admitted[first].started + MILLISECOND
            most = rate.limit + math.floor(seconds / rate.interval) + 1
            if last - first >= most:
                yield _too_many(quota, admitted[first : last + 1], most)


def within_fixed_windows(history: History) -> Iterator[Finding]:
    """The looser bound that a fixed window keeps too: L * (floor(T / P) + 2)."""
    for quota, outcomes in by_quota(history.outcomes).items():
        (limit, period), admitted = quota.rate, [o for o in outcomes if o.admitted]
        for last, outcome in enumerate(admitted):
            for first in range(last - 2 * limit, -1, -limit):
                seconds = outcome.ended - admitted[first].started + _coarse_clock(quota.rate)
                most = limit * (math.floor(seconds / period) + 2)
                if last - first >= most:
                    yield _too_many(quota, admitted[first : last + 1], most)


def no_more_than_a_quota(history: History) -> Iterator[Finding]:
    """A new or rested user's burst gets no more than L, and what the rate earns while it lasts."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate = quota.rate
        for visit in visits(outcomes, rate):
            began, admitted = visit[0].started, []
            for outcome in visit:
                seconds = outcome.ended - began
                if seconds > min(rate.period / 500, rate.period - since_edge(began, rate.period)):
                    break  # a fixed window may have ended
                admitted += [outcome] * outcome.admitted
                # A clock in whole seconds earns a second's worth all at once.
                seconds = max(seconds + MILLISECOND, int(outcome.ended) - int(began))
                if len(admitted) > (most := rate.limit + round(seconds / rate.interval)):
                    yield _too_many(quota, admitted, most)


# A refusal needs a reason. Of a request's quotas, one with a reason is enough.


def a_whole_quota(history: History) -> Iterator[Finding]:
    """A new or rested user is not refused before L requests have been admitted."""
    spent: dict[tuple[Quota, int], int] = {}  # at each refusal, by its call
    for quota, outcomes in by_quota(history.outcomes).items():
        for visit in visits(outcomes, quota.rate):
            starts = sorted(outcome.started for outcome in visit if not outcome.refused)
            spent |= {(quota, o.call): bisect_right(starts, o.ended) for o in visit if o.refused}
    for outcome in history.outcomes:
        quotas = outcome.ask.quotas
        if outcome.refused and all(spent[q, outcome.call] < q.rate.limit for q in quotas):
            used = [(q, f"{spent[q, outcome.call]}") for q in quotas]
            yield _unjustified(outcome, used, "since the quota was full")


def refusals_follow_admissions(history: History) -> Iterator[Finding]:
    """At a refusal, some sound algorithm could hold about L admissions against the user."""
    return _without_reason(history, lambda outcome: not outcome.refused)


def refusals_follow_requests(history: History) -> Iterator[Finding]:
    """The same, for a limiter that may count refused requests too."""
    return _without_reason(history, lambda outcome: True)


def _without_reason(history: History, counts: Callable[[Outcome], bool]) -> Iterator[Finding]:
    # By owner, so that what was spent under an earlier limit counts too.
    counted: dict[str, list[Outcome]] = {}
    for outcome in filter(counts, history.outcomes):
        for quota in outcome.ask.quotas:
            counted.setdefault(quota.owner, []).append(outcome)
    for outcome in history.outcomes:
        if outcome.refused:
            quotas = outcome.ask.quotas
            held = [_most_held(counted.get(q.owner, []), outcome, q.rate) for q in quotas]
            if not any(_is_full(n, quota.rate) for n, quota in zip(held, quotas, strict=True)):
                used = [(q, f"at most {math.ceil(n)}") for n, q in zip(held, quotas, strict=True)]
                yield _unjustified(outcome, used, "of late")


def _most_held(counted: list[Outcome], refusal: Outcome, rate: Rate) -> float:
    """The most that a sound algorithm could count against the user at a refusal.

    A bucket, a log or a window counts no more than the last period's requests. We allow 1.1
    periods, for a window that is made of small ones. A sliding counter counts its current window
    and a part of the one before, and that window may have begun at any time in the last period.
    """
    period, slack = rate.period, _coarse_clock(rate)

    def first_within(seconds: float) -> int:
        return bisect_left(counted, refusal.started - seconds, key=lambda o: o.ended)

    end = bisect_right(counted, refusal.ended, key=lambda o: o.started)
    most: float = end - first_within(1.1 * period)
    if _is_full(most - 1, rate):  # even without the refusal itself, which may be among them
        return most
    recent = [o for o in counted[first_within(2.1 * period) : end] if o is not refusal]
    ages = sorted(max(0, refusal.started - outcome.ended) for outcome in recent)
    most = bisect_right(ages, 1.1 * period)
    for window_age in {0, *(age % period for age in ages)}:
        current = bisect_right(ages, window_age)
        previous = bisect_right(ages, window_age + period + MILLISECOND) - current
        most = max(most, current + previous * min(1, 1 - (window_age - slack) / period))
    return most


def _is_full(held: float, rate: Rate) -> bool:
    """One request is allowed for rounding, unless that is much of the limit."""
    return held > rate.limit - (2 if rate.limit >= 3 else 1)


def _coarse_clock(rate: Rate) -> float:
    """How far off a clock in whole seconds may be, where that is small beside the period."""
    return min(1, rate.period / 10)


def visits(outcomes: list[Outcome], rate: Rate) -> list[list[Outcome]]:
    """Split a user's requests at each rest that is long enough to restore the whole quota."""
    visits: list[list[Outcome]] = []
    for outcome in outcomes:
        if not visits or outcome.started - visits[-1][-1].ended >= rate.full_rest:
            visits.append([])
        visits[-1].append(outcome)
    return visits


def _too_many(quota: Quota, admitted: list[Outcome], most: int) -> Finding:
    began, ended = admitted[0].started, admitted[-1].ended
    span = f"from {clock_face(began)} to {clock_face(ended)}"
    if clock_face(began) == clock_face(ended):
        span = f"at {clock_face(began)}"
    return Finding(
        f"{quota.owner} gets {count(len(admitted), 'request')} admitted {span}, "
        f"where {quota.rate} allows at most {most}",
        admitted[-1],
        Allowance(admitted[-1].ask.who, began, ended, len(admitted), most=most),
    )


def _unjustified(refusal: Outcome, used: list[tuple[Quota, str]], when: str) -> Finding:
    parts = [f"{amount} of {quota.rate}" for quota, amount in used]
    if len(used) > 1:
        parts = [f"{part} ({quota.owner})" for part, (quota, _) in zip(parts, used, strict=True)]
    return Finding(
        f"{refusal.ask.who} is refused at {clock_face(refusal.ended)}, and must be admitted: "
        f"the count {when} is {' and '.join(parts)}",
        refusal,
        must_be_admitted(refusal),
    )


def must_be_admitted(refusal: Outcome) -> Allowance:
    return Allowance(refusal.ask.who, refusal.ended, refusal.ended, 0, least=1)


# What a circumstance, such as a second server, must not change.
COUNTING_RULES = (
    no_more_than_a_quota,
    a_whole_quota,
    within_fixed_windows,
    within_the_rate,
    refusals_follow_admissions,
)
