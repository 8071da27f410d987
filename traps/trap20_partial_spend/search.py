"""Generated scenarios for `all-or-none`.

The common rules do the judging. They count only admitted requests against each limit, so a refusal
that was charged shows up later, as a refusal with no reason.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ratetraps.promises import Rate, Request, ServerDriver
from ratetraps.promises.basics import BASICS_SEARCH
from ratetraps.promises.race import RACE_SEARCH
from ratetraps.promises.rate import DAY, HOUR, WEEK
from ratetraps.promises.search import (
    Ask,
    Crash,
    Crowd,
    Event,
    Finding,
    History,
    Pause,
    Quota,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import burst, drain, rest, to_expiry
from ratetraps.promises.search.twice import refusals_cost_nothing, without_and_with

Limits = dict[str, int]


@dataclass(frozen=True)
class Route(Ask):
    """A request under several limits, in the order given. By default it has only `rate`."""

    named: tuple[tuple[str, int], ...] = ()

    @property
    def limits(self) -> Limits:
        return dict(self.named) or {"all": self.rate.limit}

    @property
    def settings(self) -> str:
        return f"{self.who} is under {self.limits}, in that order, per {self.rate.period} s"

    @property
    def quotas(self) -> list[Quota]:
        return [
            Quota(f"{self.who}'s {name!r}", Rate(limit, self.rate.period))
            for name, limit in self.limits.items()
        ]

    def start(self, driver: ServerDriver) -> Request:
        return driver.request(self.who, "allow", self.user, self.limits, self.rate.period)


def route(limits: Limits, period: int, user: str = "ana", server: int = 0) -> Route:
    return Route(user, Rate(min(limits.values()), period), server, tuple(limits.items()))


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    limits = {"all": 12, "search": 4, "upload": 3, "export": 1}

    def any_route(period: int, server: int = 0) -> Route:
        names = traffic.random.sample(list(limits), traffic.random.randint(1, 4))
        return route({name: limits[name] for name in names}, period, server=server)

    for period in (60, 2, WEEK):
        overall, search = route({"all": 12}, period), route({"all": 12, "search": 4}, period)
        # One route rests while others stay busy, and refused requests keep coming.
        busy = Requests(overall, 22, period / 9)
        yield Scenario([drain(search), busy, drain(search), Pause(period / 2), drain(search)])
        refused = Requests(route({"all": 12, "export": 1}, period), 40, period / 15)
        yield Scenario([traffic.some_time(search), refused, drain(overall)])
        events: list[Event] = []
        for _ in range(25):
            ask = any_route(period, traffic.random.randrange(2))
            events += [burst(ask, traffic.random.randint(1, 5))]
            events += [traffic.pause(ask)] if traffic.random.random() < 0.4 else []
        yield Scenario([*events, rest(overall), drain(search), drain(overall)])

    # A request under a wide limit alone must not cut short what a narrow one remembers.
    wide, narrow = route({"all": 100}, 60), route({"all": 100, "search": 2}, 60)
    yield Scenario([drain(narrow), Requests(wide), to_expiry(wide.rate, before=False)] * 4)

    # Users on different plans have the same names for their limits.
    ana, ben = route({"all": 5, "search": 2}, HOUR), route({"all": 9, "search": 6}, HOUR, "ben")
    for first, second in [(ana, ben), (ben, ana)]:
        yield Scenario([drain(first), drain(second)])

    # Polling, where each refusal earns too little to survive being rounded and stored.
    yield Scenario([Requests(route({"all": 2, "search": 1}, 60), 250, 0.54)], extra=True)

    # Names that a careless key would merge, and many limits on one request.
    yield Scenario(
        [
            drain(route({name: 2}, HOUR, user))
            for user, name in product(["ana", "Ana"], ["all", "All", "GET /a", "GET /b"])
        ]
    )
    many = {f"rule{number}": 20 - number for number in range(15)}
    yield Scenario([burst(route(many, HOUR), 9), *(drain(route({n: many[n]}, HOUR)) for n in many)])

    each = [drain(route({name: limit}, DAY), 0) for name, limit in limits.items()]
    for order in ("in lockstep", "shuffled"):
        yield Scenario([Crowd([any_route(DAY, n % 3) for n in range(24)], order), *each])
    # Two orders of the same limits, which a lock for each would deadlock on.
    both = [
        route(dict(order), DAY, server=n)
        for n, order in enumerate([limits.items(), reversed(limits.items())])
    ]
    yield Scenario([Crowd(both), *each])


def refused_routes(traffic: Traffic) -> Iterator[Scenario]:
    overall = route({"all": 10}, 60)
    for limits in ({"all": 10, "search": 1}, {"search": 1, "all": 10}):
        search = route(limits, 60)
        for pause in (1, 12):  # the count is taken within the period, and just after it
            before, after = [Requests(search), burst(overall, 8)], [Pause(pause), drain(overall)]
            yield without_and_with(before, Requests(search, 25, 2), after)


def crashes(traffic: Traffic) -> Iterator[Scenario]:
    both = route({"all": 3, "search": 3}, DAY)
    counts = [drain(route({name: 3}, DAY, server=1), 0) for name in both.limits]
    for turns in (1, 2, 3, 4):
        yield Scenario([], [Requests(both), Crash(both, turns), Pause(60)], counts)


def a_crash_charges_all_or_none(history: History) -> Iterator[Finding]:
    after = history.outcomes[2:]
    left = [sum(o.admitted for o in after if o.ask == last.ask) for last in (after[0], after[-1])]
    if left[0] != left[1]:
        yield Finding(
            f"a crash leaves {left[0]} of 'all' and {left[1]} of 'search', which must be equal",
            after[-1],
        )


RULES = [*BASICS_SEARCH.rules, rules.refusals_follow_admissions]
SEARCHES = [
    Search(scenarios, RULES, template=Route(), if_unanswered="broken"),
    Search(refused_routes, [refusals_cost_nothing()]),
    Search(crashes, [a_crash_charges_all_or_none], if_unanswered="broken"),
    replace(BASICS_SEARCH, template=Route()),
    replace(RACE_SEARCH, template=Route()),
]
