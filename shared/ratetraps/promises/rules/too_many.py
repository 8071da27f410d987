"""Rules that find too many admissions. The limit is L in P seconds."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby
from typing import NamedTuple

from ratetraps.lab.trace import clock_face
from ratetraps.promises.rules.tolerances import MAX_WAIT_SECONDS, MILLISECOND, coarse_clock
from ratetraps.search.finding import Allowance, Facts, Finding, finding
from ratetraps.search.history import History, Outcome, by_quota, spent, split_at_pauses
from ratetraps.search.request import Quota
from ratetraps.subject.driver import LATENCY
from ratetraps.subject.rate import DAY, Rate, since_edge

_STORED_TIME_ERROR = 0.00005  # Lua writes a Unix time with 14 digits, which is up to this far off
# Seconds. A message also counts the admissions that come this soon after the first wrong one.
_SAME_BURST = 0.05


class Excess(NamedTuple):
    """Admissions that break a bound. `first` and `last` are indexes among a quota's admissions."""

    first: int
    last: int
    most: int  # that the bound allows


def within_the_rate(history: History, slack: float = MILLISECOND) -> Iterator[Finding]:
    """Any interval of length T has at most L + T * L / P + 1 admitted. `slack` is added to T."""
    for quota, admitted, totals in _admissions(history.outcomes):
        rate = quota.rate
        excesses = []
        first = 0  # the admission that begins the interval in which the user is most over the rate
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
        limit, period = quota.rate
        excesses = []
        for last, outcome in enumerate(admitted):
            # For each of 2L, 3L and so on, try the shortest interval that has more admissions.
            for bound in range(2 * limit, totals[last + 1], limit):
                first = bisect_left(totals, totals[last + 1] - bound) - 1
                seconds = outcome.ended - admitted[first].started + coarse_clock(quota.rate)
                if bound >= (most := limit * (math.floor(seconds / period) + 2)):
                    excesses.append(Excess(first, last, most))
                    break
        for found in _too_many(history, quota, admitted, excesses):
            note = " That already allows for a double burst at a fixed window's edge."
            yield replace(found, template=found.template + note)


def no_more_than_a_quota(history: History) -> Iterator[Finding]:
    """A new or rested user's burst gets no more than L, and what the rate earns while it lasts."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate = quota.rate
        for visit in split_at_pauses(outcomes, rate.full_rest):
            began = visit[0].started
            admitted: list[Outcome] = []
            excesses = []
            total = 0  # the cost of those admitted
            overlong = 0.0  # seconds by which requests took longer than they may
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
    total = spent(counted)
    began, ended = counted[0].started, counted[-1].ended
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
