"""`cost`: a request is charged all of its cost, or nothing. The common rules judge it."""

from dataclasses import dataclass, replace
from random import Random
from typing import Self

from ratetraps.promises import basics, expiry, rules, share
from ratetraps.promises.common import COMMON_EXAMPLES, COMMON_RULES, COMMON_WORKLOAD
from ratetraps.search.events import Pause, Send
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, Scenarios, Traffic, drain, pace
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import TEN_A_MINUTE, WEEK, Rate


@dataclass(frozen=True)
class Spend(Request):
    def varied(self, random: Random) -> Self:
        limit = self.rate.limit
        costs = [1, 1, 2, random.randint(1, limit), limit, limit + 1, 50 * limit]
        return replace(self, cost=random.choice(costs))

    def start(self, driver: ServerDriver) -> PendingRequest:
        who = f"{self.who}'s request with a cost of {self.cost}"
        return driver.request(who, "allow", self.user, *self.rate, self.cost)


def spend(rate: Rate, *costs: int) -> list[Event]:
    return [Send(Spend(rate=rate, cost=cost), shown=1) for cost in costs]


def what_fits(traffic: Traffic) -> Scenarios:
    """A cost that does not fit is refused, and a smaller one then still gets what is left."""
    for costs in [(8, 5, 2, 1), (11, 10, 1), (5, 100, 6, 3, 3, 2, 1), (1, 10, 9, 1)]:
        yield Scenario(spend(TEN_A_MINUTE, *costs))


def heavy_refusals(traffic: Traffic) -> Scenarios:
    """The refill goes on while a heavy request is refused. What a refusal stores must expire."""
    light = Spend()
    all_of_it = spend(TEN_A_MINUTE, 10)
    old_and_new = [*spend(light.rate, 6), Pause(45), *spend(light.rate, 4)]
    cases = [  # what is spent before, the cost that is refused, how often, and the gap in seconds
        (all_of_it, 10, 9, 4.3),  # for 39 s, so it never fits. Each gap earns 0.7 of a token
        (all_of_it, 11, 23, 4.05),  # over the limit, for a period and a half
        (all_of_it, 10, MANY, 0.024),  # each gap earns 0.004, which two decimals would lose
        (old_and_new, 10, 6, 1),  # until 0:51, when the old part still counts
        (old_and_new, 10, 17, 1),  # until 1:02, so the old part ends between two refusals
    ]
    for before, cost, times, gap in cases:
        refusals = Send(replace(light, cost=cost), times, gap)
        after = drain(light)
        yield Scenario([*before, refusals, after], comparison=[*before, Pause(times * gap), after])
    yield expiry.then_rest(traffic, light, spend(light.rate, 11))
    # The refusal is a new server's first request.
    before = [*all_of_it, Pause(39)]
    refusal = Send(replace(light, cost=11, server=1), shown=1)
    yield Scenario([*before, refusal, drain(light)], comparison=[*before, drain(light)])


def rounded_units(traffic: Traffic) -> Scenarios:
    """A large cost multiplies the error of rounding a unit's time. A unit takes 7.8 ms, 0.8 ms,
    142.9 microseconds or 0.25 ms. Cut to a whole number, each of these loses over 0.5%."""
    for rate in [Rate(900, 7), Rate(1250, 1), Rate(7000, 1)]:
        yield Scenario(spend(rate, rate.limit + 1, rate.limit, rate.limit // 200))
    rate = Rate(4000, 1)
    yield Scenario([*spend(rate, rate.limit), Pause(rate.full_rest), *spend(rate, rate.limit)])


def large_costs(traffic: Traffic) -> Scenarios:
    """Lua's unpack takes about 8,000 values. And one heavy request needs all the room that 1,000
    light ones have left, while two later ones keep their key alive."""
    yield Scenario(spend(Rate(10_000, WEEK), 10_001, 8_500, 1_501, 1_500, 1))
    light = Spend(rate=Rate(MANY + 20, 60))
    yield Scenario([Send(light, MANY), Send(light, 2, 57), Pause(15), *spend(light.rate, MANY)])


def keeps_asking(traffic: Traffic) -> Scenarios:
    """A heavy request that keeps asking gets in at the rate: no sooner, and not never."""
    # It needs the whole quota, and asks after every 1.78 tokens, or after every third of a token.
    yield Scenario([Send(Spend(rate=Rate(12, 60), cost=12), 130, 8.9)])
    yield Scenario([*spend(Rate(5, 2), 5), Send(Spend(rate=Rate(5, 2), cost=5), 40, 0.13)])
    # At 5% over the rate, for ten periods, each request leaves a fraction that may be lost.
    yield Scenario([pace(Spend(rate=Rate(40, 60), cost=2), 1.05 / 2, 10)])


PROMISE = Promise(
    title="Requests with a cost",
    goal="Admit a request only if its whole cost fits into what the user has left, and then "
    "charge the whole cost. A refused request changes nothing. A cost is a whole number "
    "from 1 to many thousands, and may be higher than the limit. An idle user's data must "
    "be gone after five periods and a minute.",
    rules=[
        *COMMON_RULES,
        rules.bursts_fit_the_limit,
        rules.refusals_follow_admissions,
        rules.refusals_cost_nothing,
        share.about_the_limit,
        expiry.nothing_is_left,
    ],
    quick_examples=[what_fits],
    examples=[
        heavy_refusals,
        rounded_units,
        large_costs,
        keeps_asking,
        *COMMON_EXAMPLES,
        basics.odd_names,
        expiry.one_request_or_many,
    ],
    workload=replace(COMMON_WORKLOAD, request=Spend()),
)
