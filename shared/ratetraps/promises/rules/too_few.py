"""Rules that find a refusal without a reason. The limit is L in P seconds.

A request may have several quotas. If one of them is used up, that is reason enough.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate

from ratetraps.promises.rules.tolerances import MILLISECOND, coarse_clock
from ratetraps.search.finding import Allowance, Facts, Finding, finding
from ratetraps.search.history import History, Outcome, by_quota, split_at_pauses
from ratetraps.search.request import Quota
from ratetraps.subject.rate import Rate


def a_whole_quota(history: History) -> Iterator[Finding]:
    """A new or rested user is not refused before L has been spent."""
    used: dict[tuple[Quota, int], int] = {}  # at each refusal, by its call
    for quota, outcomes in by_quota(history.outcomes).items():
        for visit in split_at_pauses(outcomes, quota.rate.full_rest):
            charged = sorted((o.started, o.request.cost) for o in visit if not o.refused)
            totals = [0, *accumulate(cost for _, cost in charged)]
            for refusal in (outcome for outcome in visit if outcome.refused):
                used[quota, refusal.call] = totals[bisect_right(charged, (refusal.ended, math.inf))]
    for outcome in history.outcomes:
        if outcome.refused:
            counts = {quota: used[quota, outcome.call] for quota in outcome.request.quotas}
            if all(n + outcome.request.cost <= quota.rate.limit for quota, n in counts.items()):
                had_used = "had used only" if any(counts.values()) else "had used"
                yield _unjustified(outcome, counts, had_used)


def refusals_follow_admissions(history: History) -> Iterator[Finding]:
    """A refusal is right only if some sound algorithm would count about L recent admissions."""
    return _without_reason(history, lambda outcome: not outcome.refused)


def refusals_follow_requests(history: History) -> Iterator[Finding]:
    """The same, for a limiter that may count refused requests too."""
    return _without_reason(history, lambda outcome: True)


def _without_reason(history: History, counts: Callable[[Outcome], bool]) -> Iterator[Finding]:
    # By owner, so that what was spent under an earlier limit counts too.
    counted: dict[str, list[Outcome]] = {}
    for outcome in filter(counts, history.outcomes):
        for owner in {quota.owner for quota in outcome.request.quotas}:
            counted.setdefault(owner, []).append(outcome)
    for outcome in history.outcomes:
        if outcome.refused:
            quotas = outcome.request.quotas
            held = {q: _most_held(counted.get(q.owner, []), outcome, q.rate) for q in quotas}
            if not any(_is_full(n + outcome.request.cost - 1, q.rate) for q, n in held.items()):
                rounded = {quota: math.ceil(n) for quota, n in held.items()}
                yield _unjustified(outcome, rounded, "had recently used at most")


def _most_held(counted: list[Outcome], refusal: Outcome, rate: Rate) -> float:
    """The most that a sound algorithm could count against the user at a refusal.

    A bucket, a log or a window counts no more than the last period's requests. We allow 1.1
    periods, for a window that is made of small ones. Only a sliding counter counts older ones.
    """

    def first_within(periods: float) -> int:
        return bisect_left(counted, refusal.started - periods * rate.period, key=lambda o: o.ended)

    end = bisect_left(counted, refusal.ended, key=lambda o: o.ended)
    while end < len(counted) and counted[end].started <= refusal.ended:
        end += 1  # this request ran at the same time as the refusal
    # Each request costs at least 1, and one of them may be the refusal itself.
    at_least = end - first_within(1.1) - 1
    if _is_full(at_least, rate):
        return at_least  # the exact number would take longer to work out, and change nothing
    recent = [o for o in counted[first_within(2.1) : end] if o is not refusal]
    aged = sorted((max(0, refusal.started - o.ended), o.request.cost) for o in recent)
    in_the_last_period = sum(cost for age, cost in aged if age <= 1.1 * rate.period)
    return max(in_the_last_period, *_sliding_counter_estimates(aged, rate))


def _sliding_counter_estimates(aged: list[tuple[float, int]], rate: Rate) -> Iterator[float]:
    """`aged` has the age and the cost of each request, the youngest first.

    At 10 a minute, take a window that began 15 s ago. A sliding counter counts all of its requests,
    and 75% of those in the window before. We do not know when the limiter's windows begin. So
    there is one estimate for each time at which a request would move to another window.
    """
    period = rate.period
    totals = [0, *accumulate(cost for _, cost in aged)]

    def within(seconds: float) -> int:
        return totals[bisect_right(aged, (seconds, math.inf))]

    for window_age in {0, *(age % period for age, _ in aged)}:
        current = within(window_age)
        previous = within(window_age + period + MILLISECOND) - current
        yield current + previous * min(1, 1 - (window_age - coarse_clock(rate)) / period)


def _is_full(held: float, rate: Rate) -> bool:
    """A count of L - 1 is also taken as full, since an estimate may be rounded up. At a limit of 1
    or 2, it is not."""
    return held > rate.limit - (2 if rate.limit >= 3 else 1)


def _unjustified(refusal: Outcome, counts: dict[Quota, int], had_used: str) -> Finding:
    parts = [f"{n} of {quota.rate.limit}" for quota, n in counts.items()]
    template = "A request with a cost of {cost}" if refusal.request.cost > 1 else "A request"
    template += " was refused at {time}, but {who} " + had_used + " {used}."
    if len(counts) > 1:
        labels = [quota.rate if refusal.request.stacked else quota.owner for quota in counts]
        parts = [f"{part} ({label})" for part, label in zip(parts, labels, strict=True)]
    else:
        template += " The limit is {rate}."
    facts: Facts = {"cost": refusal.request.cost, "used": " and ".join(parts)}
    return finding(template, refusal, allowance=must_be_admitted(refusal), **facts)


def must_be_admitted(refusal: Outcome) -> Allowance:
    return Allowance(refusal.who, refusal.ended, refusal.ended, 0, least=1)
