"""`all-or-none`: a request under several limits is charged to all of them, or to none.

The common rules do most of the judging. They count only admitted requests against each limit, so a
refusal that was charged shows up later, as a refusal with no reason.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Self

from ratetraps.promises import basics, rules
from ratetraps.promises.common import (
    COMMON_EXAMPLES,
    COMMON_RULES,
    COMMON_WORKLOAD,
    with_two_periods,
)
from ratetraps.search.accidents import EVERY_STEP, During, Kill
from ratetraps.search.crowd import InEveryOrder
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Quota, Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, spend_all_but, to_expiry
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

LIMITS = {"all": 12, "search": 4, "upload": 3, "export": 1}
Limits = dict[str, int]


@dataclass(frozen=True)
class Route(Request):
    """A request under several limits, in the order given. By default it has only `rate`."""

    named: tuple[tuple[str, int], ...] = ()

    @property
    def limits(self) -> Limits:
        return dict(self.named) or {"all": self.rate.limit}

    @property
    def settings(self) -> str:
        return ", and ".join(
            f"the limit {name!r} is {Rate(limit, self.rate.period)}"
            for name, limit in self.limits.items()
        )

    @property
    def quotas(self) -> list[Quota]:
        return [
            Quota(f"{self.who} under the limit {name!r}", Rate(limit, self.rate.period))
            for name, limit in self.limits.items()
        ]

    def varied(self, random: Random) -> Self:
        """Some of the limits, in any order. On two orders, a lock for each limit would deadlock."""
        names = random.sample([*LIMITS], random.randint(1, len(LIMITS)))
        named = tuple((name, LIMITS[name]) for name in names)
        return replace(self, named=named, rate=Rate(min(dict(named).values()), self.rate.period))

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.who, "allow", self.user, self.limits, self.rate.period)


def route(limits: Limits, period: int, user: str = "ana", server: int = 0) -> Route:
    return Route(user, Rate(min(limits.values()), period), server, named=tuple(limits.items()))


def a_crash_charges_all_or_none(history: History) -> Iterator[Finding]:
    """After a crash, the scenario drains each of that request's limits. They are equal."""
    for killed, _ in history.deaths:
        admitted = by_quota(outcome for outcome in history.outcomes if outcome.admitted)
        first, second = (len(admitted[quota]) for quota in killed.quotas)
        if first != second:
            template = (
                "A server died during a request, and that request was counted against only one "
                "of its two limits. Afterwards one limit admitted {first} and the other "
                "{second}. They must be equal."
            )
            yield finding(template, history.outcomes[-1], first=first, second=second)


def a_route_refuses(traffic: Traffic) -> Scenarios:
    """Two searches are refused by their own limit. The overall limit must have lost nothing."""
    for limits in ({"all": 10, "search": 3}, {"search": 3, "all": 10}):
        search = route(limits, 60)
        yield Scenario(
            [spend_all_but(search, 0), Send(search, 2, shown=2), drain(route({"all": 10}, 60))]
        )


def any_limit_refuses(traffic: Traffic) -> Scenarios:
    """Whichever limit refuses, wide or narrow and first or last, the others lose nothing."""
    limits = {"search": 3, "all": 4, "export": 3}
    alone = [route({name: limit}, 60) for name, limit in limits.items()]
    for empty in alone:
        yield Scenario([spend_all_but(empty, 0), Send(route(limits, 60), 2), *map(drain, alone)])


def two_at_once(traffic: Traffic) -> Scenarios:
    """Two routes want the last token. And a refund comes too late for a concurrent request."""
    overall, search = route({"all": 2}, HOUR), route({"search": 1}, HOUR)
    both, upload = (
        route({"all": 2, "search": 1}, HOUR),
        route({"all": 2, "upload": 3}, HOUR, server=1),
    )
    yield Scenario([spend_all_but(overall, 1), InEveryOrder([both, upload]), drain(overall)])
    for empty, other in [(search, overall), (overall, search)]:
        yield Scenario(
            [spend_all_but(empty, 0), spend_all_but(other, 1), InEveryOrder([both, other.on(1)])]
        )


def one_route_rests(traffic: Traffic) -> Scenarios:
    """Other routes' traffic must not stop a limit's refill, or cut short what it remembers."""
    for period in (60, 2, WEEK):
        overall, search = route({"all": 12}, period), route({"all": 12, "search": 4}, period)
        busy = Send(overall, 22, period / 9)  # under the limit, for over two periods
        yield Scenario([drain(search), busy, drain(search), Pause(period / 2), drain(search)])
        # Searches pause for a 20th of the period. Another request must not delete their count.
        yield Scenario([drain(search), Pause(period / 20), Send(overall)] * 4)
    # A request to the wide limit alone needs a TTL of only 0.6 s, and the narrow limit 60 s.
    wide, narrow = route({"all": 100}, 60), route({"all": 100, "search": 2}, 60)
    yield Scenario([drain(narrow), Send(wide), to_expiry(wide.rate, before=False)] * 4)


def limits_with_other_periods(traffic: Traffic) -> Scenarios:
    """If a user's counts share one key, a short period must not set the TTL for a long one."""
    return with_two_periods(slow=route({"export": 3}, WEEK), fast=route({"search": 3}, 2))


def refusals_keep_coming(traffic: Traffic) -> Scenarios:
    """A refund may drop a fraction or take back the wrong entry. A refusal may round down."""
    overall = route({"all": 10}, 60)
    for limits, pause in product(({"all": 10, "search": 1}, {"search": 1, "all": 10}), (1, 12)):
        search = route(limits, 60)
        # The overall limit has room, so it is charged and refunded 25 times in 50 s.
        before = [Send(search), Send(overall, 8)]
        after = [Pause(pause), drain(overall)]
        yield Scenario(
            [*before, Send(search, 25, 2), *after], comparison=[*before, Pause(50), *after]
        )
    # For over two periods, each request earns 0.009 of a token, which two decimals would lose.
    yield Scenario([Send(route({"all": 2, "search": 1}, 60), 250, 0.54)])


def names_of_limits(traffic: Traffic) -> Scenarios:
    """A key may merge two names that differ in case or punctuation. A script may take only a few
    names."""
    routes = ["GET /a", "GET /b", "GET /a/b", "GET /a-b", "GET /a_b", "GET /a.b", "GET /ab"]
    names = product(["ana", "Ana"], ["all", "All", *routes])
    yield Scenario([drain(route({name: 2}, HOUR, user)) for user, name in names])
    many = {f"rule{number}": 20 - number for number in range(15)}
    yield Scenario([Send(route(many, HOUR), 9), *(drain(route({n: many[n]}, HOUR)) for n in many)])


def server_dies(traffic: Traffic) -> Scenarios:
    """The server dies after each step. The pause lets its lock run out."""
    both = route({"all": 3, "search": 3}, DAY)
    counts = [drain(route({name: 3}, DAY, server=1)) for name in both.limits]
    yield Scenario([Send(both), During(both, EVERY_STEP, [Kill()]), Pause(60), *counts])


PROMISE = Promise(
    title="Several limits at once",
    goal="A request that has several limits counts against all of them if it is admitted. If "
    "one limit refuses it, it counts against none. This must also hold when requests "
    "arrive together, and when a server dies between two commands.",
    rules=[
        *COMMON_RULES,
        rules.refusals_follow_admissions,
        rules.refusals_cost_nothing,
        a_crash_charges_all_or_none,
    ],
    quick_examples=[a_route_refuses, any_limit_refuses],
    examples=[
        two_at_once,
        one_route_rests,
        refusals_keep_coming,
        names_of_limits,
        server_dies,
        limits_with_other_periods,
        *COMMON_EXAMPLES,
        basics.odd_names,
    ],
    workload=replace(COMMON_WORKLOAD, request=Route()),
)
