"""Rules that every sound rate limiter obeys, whatever its algorithm. Each is a pure function.

Below, the limit is L in P seconds, and a request counts as its cost. A request is decided at some
moment between its start and its end, so each rule takes the moment that favours the limiter.
"""

import math
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from typing import NamedTuple

from ratetraps.lab.trace import clock_face
from ratetraps.search.finding import Allowance, Facts, Finding, finding
from ratetraps.search.history import History, Outcome, by_quota, spent, split_at_pauses
from ratetraps.search.request import Quota
from ratetraps.subject.driver import LATENCY
from ratetraps.subject.rate import DAY, Rate, since_edge

MILLISECOND = 0.001  # a limiter may round its clock to these
_STORED_TIME_ERROR = 0.00005  # Lua writes a Unix time with 14 digits, which is up to this far off
MAX_WAIT_SECONDS = 5  # for one request, as for a lock, while Redis is well
# Seconds. A message also counts the admissions that come this soon after the first wrong one.
_SAME_BURST = 0.05


class Excess(NamedTuple):
    """Admissions that break a bound. `first` and `last` are indexes among a quota's admissions."""

    first: int
    last: int
    most: int  # that the bound allows


def every_request_is_answered(history: History) -> Iterator[Finding]:
    """Without this rule, a request that never ends makes the verdict `unknown`."""
    if (stop := history.stop) and stop.kind == "no answer":
        template = "A request never got an answer: {reason}"
        if stop.fault:
            template = "While Redis {fault.value}, a request must still get an answer. " + template
        yield finding(template, reason=stop.text, fault=stop.fault)


# Not too many


def within_the_rate(history: History, slack: float = MILLISECOND) -> Iterator[Finding]:
    """Any interval of length T has at most L + T * L / P + 1 admitted. `slack` is added to T."""
    for quota, admitted, totals in _admissions(history.outcomes):
        rate, first, excesses = quota.rate, 0, []
        for last, outcome in enumerate(admitted):
            # Start again from here if the user has since earned back all that they spent.
            earned = (outcome.started - admitted[first].started) / rate.interval
            if earned >= totals[last] - totals[first]:
                first = last
            seconds = outcome.ended - admitted[first].started + slack
            most = rate.limit + math.floor(seconds / rate.interval) + 1
            if totals[last + 1] - totals[first] > most:
                excesses.append(Excess(first, last, most))
        yield from _too_many(history, quota, admitted, excesses)


def within_fixed_windows(history: History) -> Iterator[Finding]:
    """The looser bound that a fixed window keeps too: L * (floor(T / P) + 2)."""
    for quota, admitted, totals in _admissions(history.outcomes):
        (limit, period), excesses = quota.rate, []
        for last, outcome in enumerate(admitted):
            for bound in range(2 * limit, totals[last + 1], limit):
                first = bisect_left(totals, totals[last + 1] - bound) - 1  # the latest to exceed it
                seconds = outcome.ended - admitted[first].started + _coarse_clock(quota.rate)
                if bound >= (most := limit * (math.floor(seconds / period) + 2)):
                    excesses.append(Excess(first, last, most))
                    break
        yield from _too_many(history, quota, admitted, excesses)


def no_more_than_a_quota(history: History) -> Iterator[Finding]:
    """A new or rested user's burst gets no more than L, and what the rate earns while it lasts."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate = quota.rate
        for visit in split_at_pauses(outcomes, rate.full_rest):
            began, admitted, excesses = visit[0].started, list[Outcome](), []
            total, overlong = 0, 0.0
            for outcome in _opening_burst(visit, rate):
                # A limiter that sleeps until there is room would otherwise never have to refuse.
                overlong += max(0, outcome.duration - MAX_WAIT_SECONDS)
                # A clock in whole seconds earns a second's worth all at once.
                seconds = max(outcome.ended - began + MILLISECOND, int(outcome.ended) - int(began))
                seconds += len(admitted) * _STORED_TIME_ERROR - overlong
                most = rate.limit + rate.earned_meanwhile(seconds)
                if outcome.admitted:
                    admitted.append(outcome)
                    if (total := total + outcome.request.cost) > most:
                        excesses.append(Excess(0, len(admitted) - 1, most))
            yield from _too_many(history, quota, admitted, excesses)


def bursts_fit_the_limit(history: History) -> Iterator[Finding]:
    """Whatever came before, requests within one millisecond get no more than a quota."""
    for _, instant in groupby(history.outcomes, lambda outcome: outcome.started // MILLISECOND):
        yield from no_more_than_a_quota(History(list(instant)))


def _opening_burst(visit: list[Outcome], rate: Rate) -> Iterator[Outcome]:
    """The requests that come back to back, or within a moment. It stops where a window may end."""
    began = ended = visit[0].started
    for outcome in visit:
        is_burst = (
            outcome.started - ended <= 2 * LATENCY or outcome.ended - began <= rate.period / 500
        )
        if not is_burst or outcome.ended - began > rate.period - since_edge(began, rate.period):
            return
        ended = outcome.ended
        yield outcome


def _admissions(outcomes: list[Outcome]) -> Iterator[tuple[Quota, list[Outcome], list[int]]]:
    """Each quota's admitted requests, and the total cost before each of them and after the last."""
    for quota, own in by_quota(outcomes).items():
        admitted = [outcome for outcome in own if outcome.admitted]
        yield quota, admitted, [0, *accumulate(outcome.request.cost for outcome in admitted)]


def _too_many(
    history: History, quota: Quota, admitted: list[Outcome], excesses: list[Excess]
) -> Iterator[Finding]:
    """It marks the first admission too many, and counts all of that burst."""
    if not excesses:
        return
    wrong = admitted[excesses[0].last]
    in_burst = [e for e in excesses if admitted[e.last].started < wrong.ended + _SAME_BURST]
    first, last, most = in_burst[-1]
    counted = admitted[first : last + 1]
    names_owner = len({each.owner for each in by_quota(history.outcomes)}) > 1
    yield _too_many_at_once(quota, wrong, counted, most) or _too_many_in_a_span(
        quota, wrong, counted, most, names_owner=names_owner
    )


def _too_many_at_once(
    quota: Quota, wrong: Outcome, counted: list[Outcome], most: int
) -> Finding | None:
    """The plainer message, for requests that ran together and spent the last tokens."""
    crowd = [outcome for outcome in counted if outcome.in_crowd]
    at_once = [o for o in crowd if o.started <= wrong.ended and wrong.started <= o.ended]
    left = most - (len(counted) - len(at_once))
    if spent(counted) != len(counted) or most != quota.rate.limit or not 0 < left < len(at_once):
        return None
    template = "{admitted} requests arrived together and were admitted, but {owner} had only "
    template += "{left:token} left."
    since = min(outcome.started for outcome in at_once)
    allowance = Allowance(wrong.who, since, counted[-1].ended, len(at_once), left, left)
    facts: Facts = {"admitted": len(at_once), "left": left, "rate": quota.rate}
    return finding(template, wrong, counted, allowance, owner=quota.owner, **facts)


def _too_many_in_a_span(
    quota: Quota, wrong: Outcome, counted: list[Outcome], most: int, *, names_owner: bool
) -> Finding:
    total, began, ended = spent(counted), counted[0].started, counted[-1].ended
    facts: Facts = {"admitted": total, "most": most, "rate": quota.rate, "owner": quota.owner}
    facts |= {"start": clock_face(began), "end": clock_face(ended)}
    facts |= {"seconds": round(ended - began, 1)}
    span = "in one burst at {start}" if ended - began < 0.1 else "within {seconds:duration}"
    if ended - began >= 0.1 and ended < DAY:
        span += ", from {start} to {end}"
    if total != len(counted):  # an Allowance counts requests, so costs get none
        template = "Requests with a total cost of {admitted} were admitted " + span
        template += ". At {rate}, the total may be at most {most}."
        return finding(template, wrong, counted, **facts)
    template = "{admitted} requests " + ("by {owner} " if names_owner else "") + "were admitted "
    template += span + ". At {rate}, at most {most} may be admitted in that time."
    allowance = Allowance(wrong.who, began, ended, total, most=most)
    return finding(template, wrong, counted, allowance, **facts)


# A refusal needs a reason. Of a request's quotas, one with a reason is enough.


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
    if _is_full(at_least := end - first_within(1.1) - 1, rate):  # a short cut
        return at_least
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
    period, totals = rate.period, [0, *accumulate(cost for _, cost in aged)]

    def within(seconds: float) -> int:
        return totals[bisect_right(aged, (seconds, math.inf))]

    for window_age in {0, *(age % period for age, _ in aged)}:
        current = within(window_age)
        previous = within(window_age + period + MILLISECOND) - current
        yield current + previous * min(1, 1 - (window_age - _coarse_clock(rate)) / period)


def _is_full(held: float, rate: Rate) -> bool:
    """A count of L - 1 is also taken as full, since an estimate may be rounded up. At a limit of 1
    or 2, it is not."""
    return held > rate.limit - (2 if rate.limit >= 3 else 1)


def _coarse_clock(rate: Rate) -> float:
    """How far off a clock in whole seconds may be, where that is small beside the period."""
    return min(1, rate.period / 10)


def _unjustified(refusal: Outcome, counts: dict[Quota, int], had_used: str) -> Finding:
    parts = [f"{n} of {quota.rate.limit}" for quota, n in counts.items()]
    template = "A request with a cost of {cost}" if refusal.request.cost > 1 else "A request"
    template += " was refused at {time}, but {who} " + had_used + " {used}."
    if len(counts) > 1:
        labels = [quota.rate if refusal.request.stacked else quota.owner for quota in counts]
        parts = [f"{part} ({label})" for part, label in zip(parts, labels, strict=True)]
    else:
        template += " The limit is {rate}."
    cost, used = refusal.request.cost, " and ".join(parts)
    return finding(template, refusal, (), must_be_admitted(refusal), cost=cost, used=used)


def must_be_admitted(refusal: Outcome) -> Allowance:
    return Allowance(refusal.who, refusal.ended, refusal.ended, 0, least=1)


# Rules that compare a history with that of its scenario's comparison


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
        got, due = got + spent(own), due + spent(plain)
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


QUOTA_RULES = (no_more_than_a_quota, a_whole_quota, within_fixed_windows)
# A fixed window obeys these too, even one that counts the requests that it refuses.
WINDOW_RULES = (*QUOTA_RULES, refusals_follow_requests)
# What a circumstance, such as a second server, must not change.
COUNTING_RULES = (*QUOTA_RULES, within_the_rate, refusals_follow_admissions)
