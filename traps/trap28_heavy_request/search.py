"""Generated scenarios for `cost`, and the common rules restated for requests that have a cost."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab.trace import clock_face
from ratetraps.promises import Rate, Request, ServerDriver
from ratetraps.promises.driver import LATENCY
from ratetraps.promises.essentials import WINDOW_RULES, essentials
from ratetraps.promises.expiry import nothing_is_left
from ratetraps.promises.rate import DAY, HOUR, WEEK, since_edge
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Event,
    Finding,
    History,
    Outcome,
    Pause,
    Requests,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import Look
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.traffic import ODD_NAMES, burst, drain, pace, rest
from ratetraps.promises.search.twice import refusals_cost_nothing, without_and_with


@dataclass(frozen=True)
class Spend(Ask):
    cost: int = 1

    def start(self, driver: ServerDriver) -> Request:
        who = f"{self.who}'s cost of {self.cost}"
        return driver.request(who, "allow", self.user, *self.rate, self.cost)

    @property
    def settings(self) -> str:
        return f"{self.who} may spend {self.rate}, and asks at a cost of {self.cost}"


def cost_of(outcome: Outcome) -> int:
    assert isinstance(outcome.ask, Spend)
    return outcome.ask.cost


def spend(rate: Rate, *costs: int, user: str = "ana") -> list[Event]:
    return [burst(Spend(user, rate, cost=cost), 1) for cost in costs]


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # The edges, for a new user and for a rested one.
    for rate in [Rate(1, HOUR), Rate(7, 13), Rate(20, 2), Rate(100, DAY), Rate(30, WEEK)]:
        limit, again = rate.limit, Pause(3 * rate.period)
        some = traffic.random.randint(1, limit)
        events = [*spend(rate, limit + 1, 50 * limit, limit, 1), again, *spend(rate, limit + 1)]
        events += [*spend(rate, some, limit - some + 1, max(1, limit - some), 1), again]
        yield Scenario([Pause(0.25), *events, *spend(rate, limit, 1)])
    # A token's time is no whole number of milliseconds, and rounding it adds up over a large cost.
    for rate in [Rate(900, 7), Rate(1250, 1)]:
        yield Scenario(spend(rate, rate.limit + 1, rate.limit, rate.limit // 50))
    rate = Rate(4000, 1)  # rounded up, its quota would take four periods to come back
    yield Scenario([*spend(rate, rate.limit), Pause(rate.full_rest), *spend(rate, rate.limit)])
    # Lua's unpack takes about 8,000 values.
    yield Scenario(spend(Rate(10_000, WEEK), 10_001, 8_500, 1_501, 1_500, 1))
    # One heavy request needs all the room that many light ones have left.
    light = Spend(rate=Rate(300, 60))
    many = [burst(light, 280), Requests(light, 2, 57), Pause(15)]
    yield Scenario([*many, *spend(light.rate, 290)], extra=True)
    yield Scenario([drain(Spend(rate=Rate(2100, HOUR)))], extra=True)

    # Mixed costs over time.
    for rate in [Rate(10, 60), Rate(25, 3), Rate(60, DAY)]:
        events = []
        for _ in range(30):
            cost = traffic.random.choice([1, 2, 3, rate.limit // 2, rate.limit, rate.limit + 1])
            ask = Spend("ana", rate, traffic.random.randrange(2), cost)
            events += [traffic.pause(ask)] if traffic.random.random() < 0.5 else []
            events.append(burst(ask, traffic.random.randint(1, 2)))
        yield Scenario([*events, rest(ask), *spend(rate, rate.limit)])

    # A heavy request that keeps asking gets in at the rate: no sooner, and not never.
    yield Scenario([Requests(Spend(rate=Rate(12, 60), cost=12), 130, 8.9)])
    yield Scenario([Requests(Spend(rate=Rate(12, 60), cost=4), 90, 5.3)])
    yield Scenario([*spend(Rate(5, 2), 5), Requests(Spend(rate=Rate(5, 2), cost=5), 40, 0.13)])
    yield Scenario([Requests(Spend(rate=Rate(40, HOUR), cost=7), 20, 0.45 * HOUR)])

    names = [name for pair in ODD_NAMES for name in pair]
    yield Scenario([e for name in names for e in spend(Rate(5, DAY), 3, 3, user=name)])

    one = Spend(rate=Rate(40, DAY))
    for order in ("in lockstep", "shuffled", "one loses every conflict"):
        costs = traffic.random.choices([1, 2, 3, 7, 30, 41], k=18)
        crowd = [replace(one, server=n % 3, cost=cost) for n, cost in enumerate(costs)]
        yield Scenario([Crowd(crowd, order), drain(one, LATENCY)])


def mild_overload(traffic: Traffic) -> Iterator[Scenario]:
    yield Scenario([], [pace(Spend(rate=Rate(40, 60), cost=2), 1.05 / 2, 10)])


def too_heavy(traffic: Traffic) -> Iterator[Scenario]:
    """A heavy request keeps being refused, while what was spent before comes back."""
    light = Spend(rate=Rate(10, 60))
    before = [*spend(light.rate, 6), Pause(45), *spend(light.rate, 4)]
    for refusals in (6, 17):
        yield without_and_with(
            before, Requests(replace(light, cost=10), refusals, 1), [drain(light)]
        )


def only_refused(traffic: Traffic) -> Iterator[Scenario]:
    """Whatever a refusal stores about a new user must expire too."""
    rate = Rate(10, 60)
    ben = [*spend(rate, 1, user="ben"), Look()]
    yield Scenario(spend(rate, 11), ben, [Pause(rate.few_periods), *ben])


def costs_fit(history: History) -> Iterator[Finding]:
    """No interval gets more than fixed windows would give, and a burst gets no more than the limit
    if the user is new or rested."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate, admitted = quota.rate, [o for o in outcomes if o.admitted]
        rested = {
            outcome.call
            for earlier, outcome in zip([None, *admitted], admitted, strict=False)
            if not earlier or outcome.started - earlier.ended >= rate.full_rest
        }
        for index, first in enumerate(admitted):
            total = 0
            for last in admitted[index:]:
                total += cost_of(last)
                if total <= rate.limit:
                    continue
                if total > (most := _most(rate, first, last, rested=first.call in rested)):
                    span = f"from {clock_face(first.started)} to {clock_face(last.ended)}"
                    yield Finding(
                        f"costs of {total} are admitted {span}, where {rate} allows at most {most}",
                        last,
                    )
                    break


def _most(rate: Rate, first: Outcome, last: Outcome, *, rested: bool) -> int:
    if first is last:
        return rate.limit
    seconds = last.ended - first.started
    to_edge = rate.period - since_edge(first.started, rate.period)
    if rested and seconds < min(rate.period / 500, to_edge):
        # A clock in whole seconds earns a second's worth all at once.
        seconds = max(seconds + rules.MILLISECOND, int(last.ended) - int(first.started))
        return rate.limit + round(seconds / rate.interval)
    return rate.limit * (math.floor((seconds + min(1, rate.period / 10)) / rate.period) + 2)


def refusals_have_a_reason(history: History) -> Iterator[Finding]:
    """No algorithm holds more against a user than a sliding counter can: a cost counts whole for a
    period, and fades over the next. We allow a tenth of a period more."""
    for quota, outcomes in by_quota(history.outcomes).items():
        rate, admitted = quota.rate, [o for o in outcomes if o.admitted]
        for refusal in (o for o in outcomes if o.refused):
            held = math.ceil(
                sum(
                    cost_of(o) * min(1, max(0, 2.1 - (refusal.started - o.ended) / rate.period))
                    for o in admitted
                    if o.started <= refusal.ended
                )
            )
            if held + cost_of(refusal) <= rate.limit:
                yield Finding(
                    f"a cost of {cost_of(refusal)} is refused at {clock_face(refusal.ended)}, and "
                    f"must be admitted: the count of late is at most {held} of {rate}",
                    refusal,
                )


def no_more_is_charged(history: History) -> Iterator[Finding]:
    """A user who keeps asking for a little too much gets nearly the limit, in the long run."""
    last = history.outcomes[-1]
    rate, total = last.ask.rate, sum(cost_of(o) for o in history.outcomes if o.admitted)
    if total < (least := round(0.85 * last.ended / rate.interval)):
        yield Finding(
            f"costs of only {total} are admitted by {clock_face(last.ended)}, where a steady user "
            f"at {rate} must get at least {least}"
        )


RULES = [costs_fit, refusals_have_a_reason]
SEARCHES = [
    Search(scenarios, RULES, if_unanswered="broken"),
    Search(mild_overload, [*RULES, no_more_is_charged]),
    Search(too_heavy, [refusals_cost_nothing(cost_of)]),
    Search(only_refused, [nothing_is_left]),
    *essentials(Spend(), [*WINDOW_RULES, rules.refusals_follow_admissions]),
]
