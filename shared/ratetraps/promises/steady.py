"""`steady`: a user under the limit is not refused."""

import math
from collections.abc import Iterator
from itertools import pairwise

from ratetraps.promises import rules
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, to_edge
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate


def even_traffic_is_admitted(history: History) -> Iterator[Finding]:
    """It judges a user whose requests are never closer together than at 90% of the rate."""
    for quota, outcomes in by_quota(history.outcomes).items():
        first = next((index for index, o in enumerate(outcomes) if o.refused), 0)
        gaps = [b.started - a.started for a, b in pairwise(outcomes[: first + 1])]
        for load in (0.5, 0.9):
            if gaps and min(gaps) > even_gap(outcomes[0].request, load) - 1e-4:
                template = (
                    "A request was refused at {time}, but {who} uses no more than {used:g} of "
                    "the {rate} that the limit allows."
                )
                refusal = outcomes[first]
                allowance = rules.must_be_admitted(refusal)
                used = _per_period(quota.rate, load)
                yield finding(template, refusal, allowance=allowance, used=used, rate=quota.rate)
                break


def first_refusals_have_a_reason(history: History) -> Iterator[Finding]:
    """What comes after a user has been over the limit is the concern of `share`."""
    firsts = {o.request.user: o for o in reversed(history.outcomes) if o.refused}.values()
    return (found for found in rules.refusals_follow_requests(history) if found.outcome in firsts)


def _per_period(rate: Rate, load: float) -> float:
    """How many requests to make in each period. It is a whole number, or a sliding counter's
    estimate could rightly refuse one. At a limit of 1, it is one request in about 2.2 periods."""
    return math.floor(load * rate.limit) or 0.45


def even_gap(request: Request, load: float) -> float:
    """Seconds between requests, so that they use at most this part of every rate."""
    return max(_gap(rate, _per_period(rate, load)) for rate in request.rates)


def _gap(rate: Rate, per_period: float) -> float:
    """At exactly 9 of 10, a sliding counter's estimate can leave room for exactly one request. A
    rounded time would then decide, so there the gap is up to 1 ms longer. At 1 of 2, the gap is a
    whole period, which needs no rounding."""
    gap = rate.period / per_period
    return gap + min(rules.MILLISECOND, gap / 100) if 1 < per_period == rate.limit - 1 else gap


def evenly(request: Request, periods: float, load: float = 0.9) -> Send:
    requests = math.ceil(periods * _per_period(request.rate, load))
    return Send(request, requests, even_gap(request, load), shown=2)


def an_even_pace(traffic: Traffic) -> Scenarios:
    """Half of the limit for three periods, and 90% of it for seven."""
    ana = traffic.request()
    for load, periods in [(0.5, 3), (0.9, 7)]:
        yield Scenario([Pause(0.05 * ana.rate.period), evenly(ana, periods, load)])


def small_losses(traffic: Traffic) -> Scenarios:
    """A window that is one second too long shows only if the period is short. A small loss in each
    period shows only after many periods: 60 of them, if 8.8 requests come back in place of 10."""
    short_periods = [(Rate(15, 10), 3), (Rate(120, 1), 2.5)]
    long_periods = [(Rate(10, HOUR), 3), (Rate(7, 2 * WEEK), 4)]
    many_periods = [(Rate(1, 10), 9), (Rate(3, 1), 30), (Rate(2, DAY), 20), (Rate(10, 60), 60)]
    for usual, periods in [*short_periods, *long_periods, *many_periods]:
        ana = traffic.request(usual)
        yield Scenario([traffic.some_time(ana), evenly(ana, periods)])


def old_requests(traffic: Traffic) -> Scenarios:
    """Old requests must not count, though newer ones have kept their key alive."""
    # Nearly a whole quota, and then two requests that each come just before the key would expire.
    for ana in traffic.requests(Rate(8, 60), Rate(20, DAY)):
        later = Send(ana, 2, 0.95 * ana.rate.period)
        yield Scenario([Send(ana, ana.rate.limit - 1), later], [to_edge(ana.rate, before=False)])
    # A whole quota in mid-window, and a request just after the next window, which was empty.
    ana = traffic.request()
    edge = to_edge(ana.rate, before=False)
    yield Scenario([Pause(0.5 * ana.rate.period), Send(ana, ana.rate.limit), edge, edge, Send(ana)])
    # Two halves of a quota. The first is just over 1.1 periods old, the most that a rule allows.
    ana = traffic.request(Rate(60, 60))
    half = Send(ana, ana.rate.limit // 2)
    period = ana.rate.period
    yield Scenario([half, Pause(0.5 * period), half, Pause(0.604 * period), Send(ana)])
    # Single requests keep the key alive for about ten periods. Most of the quota must be left.
    for ana in traffic.requests(Rate(20, 60), Rate(10, 1)):
        period = ana.rate.period
        yield Scenario([Send(ana, 12, 0.9 * period), Pause(0.5 * period), drain(ana)])


def several_users(traffic: Traffic) -> Scenarios:
    """Some limiters make the window longer for some users, to spread their resets."""
    yield Scenario([evenly(traffic.request(Rate(20, 60), f"user{n}"), 1.2) for n in range(10)])


def just_over_a_millisecond(traffic: Traffic) -> Scenarios:
    """A token takes 1.001 ms, which a limiter that counts whole milliseconds rounds up to 2."""
    yield Scenario([evenly(traffic.request(Rate(999, 1)), 2.6)])


def after_many_users(traffic: Traffic) -> Scenarios:
    """A clean-up may take only 100 users at a time. Ana's window must still end on time."""
    yield Scenario([Send(traffic.request(user=NEW_USER), 400), evenly(traffic.request(), 2)])


def light_traffic(traffic: Traffic, request: Request) -> list[Event]:
    """Uneven, but never near the limit: up to a third of it, and then a long pause."""
    some = Send(request, traffic.random.randint(1, max(1, request.rate.limit // 3)))
    return [some, Pause(traffic.random.uniform(0.4, 0.99) * request.rate.period)]


PROMISE = Promise(
    title="Users under the limit",
    goal="A user who stays under the limit is never refused. At 10 a minute, a user who makes "
    "9 evenly spaced requests in every minute is always admitted.",
    rules=[even_traffic_is_admitted, first_refusals_have_a_reason],
    quick_examples=[an_even_pace],
    examples=[old_requests, small_losses, several_users, just_over_a_millisecond, after_many_users],
    workload=Workload(moves=[light_traffic]),
)
