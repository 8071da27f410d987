"""`retune`: a changed limit governs an active user within one period."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise, product

from ratetraps.promises import rules
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Pause, Repeat, Send
from ratetraps.search.finding import Finding
from ratetraps.search.generator import PLAIN_MOVES, log_uniform
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import (
    Scenarios,
    Traffic,
    drain,
    instant_drain,
    pace,
    repeated_drains,
    round_robin,
)
from ratetraps.subject.rate import DAY, HOUR, Rate


def the_new_limit_governs(history: History) -> Iterator[Finding]:
    stretches = [list(same) for _, same in groupby(history.outcomes, lambda o: o.rate)]
    refusals = list(rules.refusals_follow_requests(history))
    for [*_, old], new in pairwise(stretches):
        due = new[0].ended + 1.1 * new[0].rate.period
        later = History([outcome for outcome in new if outcome.started >= due])
        for found in [
            *rules.bursts_fit_the_limit(later),
            *rules.within_fixed_windows(later),
            *refusals,
        ]:
            if found.outcome in later.outcomes:
                context = "The limit changed from {old} to {rate} over one period ago."
                yield found.within(context, old=old.rate)


def a_change_earns_nothing(history: History) -> Iterator[Finding]:
    """A limiter may keep one count for each limit, so the bound is that of their sum."""
    limits = sorted({outcome.rate.limit for outcome in history.outcomes})
    together = [
        outcome._replace(
            request=replace(outcome.request, rate=Rate(sum(limits), outcome.rate.period))
        )
        for outcome in history.outcomes
    ]
    for found in rules.within_fixed_windows(History(together)):
        context = "The limit switched between {limits}. Together that is {rate}."
        yield found.within(context, limits=" and ".join(map(str, limits)))


def _stay_active(request: Request) -> Send:
    """Four requests in 1.6 periods: the change is then due, and no key has had time to expire."""
    return Send(request, 4, 0.41 * request.rate.period)


def lowered_and_raised(traffic: Traffic) -> Scenarios:
    """A light user stays active for over a period after the change, and then sends a burst."""
    low, high = traffic.request(Rate(3, 60)), traffic.request(Rate(10, 60))
    for old, new in [(high, low), (low, high)]:
        later = [Send(new, 2, 0.6 * new.rate.period), Pause(0.6 * new.rate.period)]
        yield Scenario([Send(old), *later, Send(new, high.rate.limit, gap=0, shown=1)])


def busy_users(traffic: Traffic) -> Scenarios:
    """What a user has saved up, or has spent, under the old limit must not count under the new."""
    for period in (60, 2, DAY):
        low, high = traffic.request(Rate(4, period)), traffic.request(Rate(24, period))
        drains = repeated_drains(low, 0.4, 2)
        # The limit is cut for a light user, for one who is over it, and for one who has spent it.
        yield Scenario([pace(high, 0.1, 1), pace(low, 0.5, 1.2), *drains])
        yield Scenario([pace(high, 1.2, 1), pace(low, 3, 1.2), *drains])
        yield Scenario([drain(high), pace(low, 0.5, 3)])
        # It is raised for a user who was over it.
        yield Scenario([drain(low), pace(low, 1.3, 1), pace(high, 0.2, 1.3), drain(high)])
    # At the new rate, it would take six periods to pay back what was spent under the old one.
    yield Scenario(
        [drain(traffic.request(Rate(60, 60))), pace(traffic.request(Rate(10, 60)), 0.3, 4)]
    )


def small_and_large_changes(traffic: Traffic) -> Scenarios:
    """A change of 1% must take effect. So must a second change, and one between 1 and 5,000."""
    for limits in [(40, 50), (40, 33), (40, 50, 40), (40, 33, 45), (200, 198), (5000, 1)]:
        requests = [traffic.request(Rate(limit, HOUR)) for limit in limits]
        yield Scenario([*map(_stay_active, requests), instant_drain(requests[-1])])
    one, many = traffic.request(Rate(1, 60)), traffic.request(Rate(5000, 60))
    yield Scenario([drain(one), _stay_active(many), Send(many, 30)])


def a_rolling_deploy(traffic: Traffic) -> Scenarios:
    """Two servers disagree about the limit, and a user's requests go to both in turn."""
    old = traffic.request(Rate(4, 60))
    new = traffic.request(Rate(6, 60)).on(1)
    yield Scenario(
        [Repeat("one request to each server", 25, [Send(old), Send(new)])],
        [Send(old), Send(new)],
    )


def a_crowd_meets_the_change(traffic: Traffic) -> Scenarios:
    """Each request may read the stored data, convert it to the new limit, and write it back. If all
    have read it before the first one writes, each write undoes the earlier requests' counts."""
    low, high = traffic.request(Rate(4, HOUR)), traffic.request(Rate(6, HOUR))
    for (old, new), turns in product([(high, low), (low, high)], (1, 2, 3)):
        yield Scenario([Send(old), Crowd(round_robin(new, 24, 2), turns_each=turns)])


def only_the_crowds(events: Sequence[Event], history: History) -> list[Event]:
    """The control run has no change of the limit, so a plain race is left to `race`."""
    crowds = [event for event in events if isinstance(event, Crowd)]
    return [event for crowd in crowds for event in (Send(crowd.requests[0]), crowd)]


def a_change(traffic: Traffic, request: Request) -> list[Event]:
    limit = max(1, round(request.rate.limit * log_uniform(traffic.random, 0.25, 2)))
    new = traffic.request(Rate(limit, request.rate.period))
    return [_stay_active(new), *traffic.random.choice(PLAIN_MOVES)(traffic, new)]


PROMISE = Promise(
    title="The limit is changed",
    goal="When the limit is raised or lowered, the new limit must apply within one period, "
    "even to a user who never pauses. Switching between two limits must not give a user "
    "more than both limits together.",
    rules=[the_new_limit_governs, a_change_earns_nothing],
    quick_examples=[lowered_and_raised],
    examples=[busy_users, small_and_large_changes, a_rolling_deploy, a_crowd_meets_the_change],
    accident_moves=[a_change],
    controls=[only_the_crowds],
)
