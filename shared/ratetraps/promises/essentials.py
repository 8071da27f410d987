"""A light form of `basics`, `steady`, `race` and `expiry`, for a trap's own promise to include."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ratetraps.promises.expiry import nothing_is_left
from ratetraps.promises.race import RACE_SEARCH
from ratetraps.promises.rate import DAY, HOUR, WEEK, Rate
from ratetraps.promises.search import Ask, Pause, Requests, Scenario, Search, Traffic, rules
from ratetraps.promises.search.events import Look, UnrelatedKeys
from ratetraps.promises.search.history import Rule
from ratetraps.promises.search.traffic import burst, drain, pace, rest

# A fixed window obeys these too, even one that counts the requests that it refuses.
WINDOW_RULES = (
    rules.no_more_than_a_quota,
    rules.a_whole_quota,
    rules.within_fixed_windows,
    rules.refusals_follow_requests,
)


def counting_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    for ask in traffic.asks(Rate(7, 13), Rate(1, 1), Rate(3, 2 * WEEK)):
        yield Scenario([*traffic.mixed(ask, 12, servers=2), rest(ask), drain(ask, servers=2)])
    yield Scenario([Pause(0.25), drain(traffic.ask(Rate(130, HOUR)))])
    yield Scenario([pace(traffic.ask(Rate(6, 60)), 0.45, 5)])
    yield Scenario([pace(traffic.ask(Rate(1, DAY)), 6.7, 8)])
    ana, ben = traffic.ask(Rate(3, HOUR)), traffic.ask(Rate(8, 2), "ben")
    yield Scenario([UnrelatedKeys(), drain(ana), *[drain(ben), rest(ben), drain(ana)] * 2])


def idle_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    for ask in traffic.asks(Rate(3, 1), Rate(2, HOUR)):
        ben = Requests(traffic.ask(ask.rate, "ben"))
        ending = [Pause(ask.rate.few_periods), ben, Look()]
        for requests in (1, ask.rate.limit + 2):
            yield Scenario([burst(ask, requests)], [ben, Look()], ending)


def essentials(template: Ask, counting: Sequence[Rule] = WINDOW_RULES) -> list[Search]:
    """The searches, with `template` as the trap's plainest request."""
    return [
        Search(counting_scenarios, counting, template=template),
        replace(RACE_SEARCH, template=template),
        Search(idle_scenarios, [nothing_is_left], template=template),
    ]
