"""`share`: a user over the limit still gets the limit."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from ratetraps.promises import rules
from ratetraps.promises.expiry import most_bytes_after
from ratetraps.search.events import Pause, RecordSize, Send
from ratetraps.search.finding import Allowance, Facts, Finding, finding
from ratetraps.search.history import History, by_quota, spent
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import (
    MANY,
    Scenarios,
    Traffic,
    drain,
    pace,
    repeated_drains,
    spend_all_but,
    to_edge,
    to_expiry,
)
from ratetraps.subject.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate

PERIODS = 5  # over which the long run is counted


def about_the_limit(history: History) -> Iterator[Finding]:
    """It judges a history that ends with six periods of even overload. The first of those may
    still pay for an earlier burst."""
    for (_, rate), outcomes in by_quota(history.outcomes).items():
        last = outcomes[-1]
        cost = outcomes[-1].request.cost
        if any(other.interval > rate.interval for other in last.request.rates):
            continue  # in the long run, the slowest of stacked rates decides
        since = last.started - PERIODS * rate.period + rules.MILLISECOND
        overload = [o for o in outcomes if o.started > since - rate.period]
        gaps = [later.started - earlier.started for earlier, later in pairwise(overload)]
        is_long = sum(gaps) > (PERIODS + 0.5) * rate.period
        # Of a quota, heavy requests may leave a large part that none of them fits into.
        is_light = all(o.request.cost == cost <= max(1, rate.limit / 20) for o in overload)
        if not (is_long and is_light and max(gaps) < cost * rate.interval / 1.04):
            continue
        counted = [outcome for outcome in overload if outcome.started > since]
        got = spent(counted) / PERIODS
        asked = len(counted) * cost / PERIODS
        # Below a limit of 10, one request is a large part, and sound algorithms lose that much.
        least = 0.8 * rate.limit if rate.limit >= 10 else max(0.3, 0.8 * rate.limit - 1)
        most = max(1.15 * rate.limit, rate.limit + 0.2)
        if not least <= got <= most:
            wrong = [outcome for outcome in counted if outcome.admitted == (got > most)] or [last]
            template = (
                "The limit is {rate}, and {who} asked for {asked:.3g} in each period. In {periods} "
                "periods, {total} were admitted, which is {got:g} in each. That should be between "
                "{least:g} and {most:g}."
            )
            bounds = PERIODS * least, PERIODS * most
            allowance = Allowance(last.who, since, last.ended, spent(counted), *bounds)
            facts: Facts = {"asked": asked, "got": got, "least": least, "most": most}
            facts |= {"periods": PERIODS, "total": spent(counted)}
            yield finding(template, wrong[-1], counted, allowance, **facts)


def polling_costs_nothing(history: History) -> Iterator[Finding]:
    """The comparison waits as long, but does not poll."""
    if history.comparison and spent(history.outcomes) < spent(history.comparison.outcomes):
        template = (
            "The limit is {rate}, and {who} was refused at {time}. Without the refused requests "
            "before it, that request is admitted. A refused request must not delay the next "
            "admission."
        )
        yield finding(template, history.outcomes[-1])


def refusals_store_little(history: History) -> Iterator[Finding]:
    """It compares two recorded sizes that have only refusals between them."""
    for before, after in pairwise(history.sizes):
        between = history.outcomes[before.requests : after.requests]
        # Of stacked rates, a longer one may count a request that a shorter one then refuses.
        only_refusals = between and all(o.refused and o.rate == o.request.longest for o in between)
        if only_refusals and after.bytes > (most := most_bytes_after(before.bytes)):
            template = (
                "Refused requests made {who}'s data in Redis grow from {before} to {after} bytes. "
                "It may be at most {most} bytes here."
            )
            yield finding(template, between[-1], before=before.bytes, after=after.bytes, most=most)


def _overloaded(request: Request, load: float) -> Scenario:
    requests = math.ceil(round(load * request.rate.limit, 6))
    period = Send(request, requests, request.rate.period / requests)
    start = [drain(request, shown=1), Pause(period.gap / 2), replace(period, shown=2)]
    return Scenario([*start, *[period] * PERIODS])


def overload(traffic: Traffic) -> Scenarios:
    """A little over the limit, and three times the limit, for six periods."""
    yield _overloaded(traffic.request(), 1.1)
    yield _overloaded(traffic.request(), 3)


def short_periods(traffic: Traffic) -> Scenarios:
    """A time or a penalty in whole seconds costs a large part of a short period."""
    for usual, load in [(Rate(15, 10), 1.1), (Rate(1, 10), 10), (Rate(20, 1), 2)]:
        yield _overloaded(traffic.request(usual), load)


def floods(traffic: Traffic) -> Scenarios:
    """A flood stores no more than a quota does, and is forgiven as soon as its admissions are."""
    for ana in traffic.requests(TEN_A_MINUTE, Rate(4, 60), Rate(5, DAY)):
        flood = [drain(ana), RecordSize(), Send(ana, 7 * ana.rate.limit), RecordSize()]
        # After 1.6 periods, every sound algorithm has forgotten most of the admissions.
        later = [Pause(1.6 * ana.rate.period), drain(ana), to_expiry(ana.rate, before=True)]
        yield Scenario([*flood, *later, drain(ana)])


def fast_polling(traffic: Traffic) -> Scenarios:
    """Each poll may drop a sliver of the refill, if that is stored to too few digits."""
    # A poll earns a 30th, a 12th or a 7th of a token. The polls last for over two periods.
    for usual, polls in [(Rate(1, 1), 30), (Rate(3, HOUR), 12), (Rate(4, 2), 7)]:
        ana = traffic.request(usual)
        yield Scenario([drain(ana), pace(ana, polls, 2.4)])
    # A poll earns under a thousandth, a 30,000th or a millionth of a token. The last request comes
    # 16 polls after a token is due, so it is refused if more polls than that have earned nothing.
    cases = [(Rate(4, HOUR), 1100, 60), (Rate(4, 1), 1100, 60), (Rate(4, DAY), 30_000, 60)]
    for usual, speed, times in [*cases, (Rate(4, WEEK), 1_200_000, 60), (Rate(4, 60), 1100, MANY)]:
        ana = traffic.request(usual)
        start = [to_edge(ana.rate, before=False), drain(ana)]
        gap = ana.rate.interval / speed
        due = [Pause(ana.rate.interval + (16 - times) * gap), Send(ana)]
        yield Scenario(
            [*start, Send(ana, times, gap), *due], comparison=[*start, Pause(times * gap), *due]
        )


def a_refusal_just_too_early(traffic: Traffic) -> Scenarios:
    """Some servers wrongly remember every refusal for as long as a token takes. So one request is
    a quarter of that time too early. The next comes as long after an admission is due."""
    ana = traffic.request()
    start = [to_edge(ana.rate, before=False), spend_all_but(ana, 0)]
    quarter = ana.rate.interval / 4
    # A bucket has room after one token's time, a log after a period, a sliding counter after both.
    for due in (ana.rate.interval, ana.rate.period, ana.rate.period + ana.rate.interval):
        too_early = Send(ana, gap=due - quarter, shown=1)
        in_time = Send(ana, gap=2 * quarter, shown=1)
        comparison = [*start, Pause(too_early.gap), in_time]
        yield Scenario([*start, too_early, in_time], comparison=comparison)


def small_losses(traffic: Traffic) -> Scenarios:
    """A loss of a few percent needs a high limit to show. At 199 a second a token takes 5.03 ms,
    which rounding up would make 6."""
    # Just over the limit, each request finds a fraction of a token left over, which may be lost.
    for ana in traffic.requests(Rate(10, HOUR), Rate(7, 3), Rate(6, 2 * WEEK)):
        yield Scenario([traffic.some_time(ana), drain(ana), pace(ana, 1.1, 4)])
    ana = traffic.request(Rate(260, 60))  # a loss of 1% is over the rule's tolerance of two
    yield Scenario([drain(ana), pace(ana, 1.02, 2.4)])
    ana = traffic.request(Rate(199, 1))
    yield Scenario([drain(ana), *repeated_drains(ana, 0.05, 2.3)])


PROMISE = Promise(
    title="Users over the limit",
    goal="A user who asks for too much still gets about the limit. At 10 a minute, a user who "
    "makes 30 requests in every minute gets about 10 of them. The refused requests must "
    "not use more and more memory.",
    rules=[
        about_the_limit,
        rules.refusals_follow_admissions,
        polling_costs_nothing,
        refusals_store_little,
    ],
    quick_examples=[overload],
    examples=[short_periods, floods, fast_polling, small_losses, a_refusal_just_too_early],
)
