"""`refund`: the unused part of a reservation goes back to the window that it was charged to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Self

from ratetraps.promises import basics, expiry, rules
from ratetraps.promises.common import COMMON_WORKLOAD, RACE_EXAMPLES
from ratetraps.promises.in_flight import LONG_ID, Begin, End, end
from ratetraps.search.accidents import EVERY_STEP, During
from ratetraps.search.crowd import InEveryOrder
from ratetraps.search.events import (
    NotShown,
    Pause,
    PauseUntilEdge,
    PauseUntilExpiry,
    RecordKeys,
    Send,
)
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import a_crowd, any_pause
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import JUST_AFTER, Scenarios, Traffic, to_edge
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import DAY, Rate, since_edge

BUDGET = Rate(1000, 60)
# Seconds before an edge or an expiry. A request is held only from then on, so that a lock's lease
# does not run out meanwhile.
LAST_MOMENT = 0.01


@dataclass(frozen=True)
class Reserve(Begin):
    """Its cost is the estimate."""

    used: int = 1

    def varied(self, random: Random) -> Self:
        cost = random.randint(1, self.rate.limit + 1)
        return replace(self, cost=cost, used=random.choice([0, cost, random.randint(0, cost)]))

    def start(self, driver: ServerDriver) -> PendingRequest:
        who = f"{self.id}, which reserves {self.cost},"
        return driver.request(who, "reserve", self.user, self.id, *self.rate, self.cost)

    def end(self, driver: ServerDriver) -> PendingRequest:
        news = f"{self.id} has used {self.used} of its {self.cost}"
        arguments = self.user, self.id, *self.rate, self.cost, self.used
        return driver.notify(news, "settle", *arguments)


def _windows(outcome: Outcome) -> set[int]:
    """One, or two if the request ran at an edge. A clock may be rounded to the millisecond."""
    period = outcome.rate.period
    times = outcome.started - 0.001, outcome.ended + 0.001
    return {round((time - since_edge(time, period)) * 1000) for time in times}


def _balances(history: History) -> Iterator[tuple[Outcome, int, int]]:
    """Each reservation, with the least and the most that others may hold of its window's budget."""
    settled = {o.request.of: o for o in history.outcomes if isinstance(o.request, End)}
    for outcomes in by_quota(o for o in history.outcomes if o.request.decides).values():
        charges = [(o, _windows(o)) for o in outcomes if o.admitted]
        for now in outcomes:
            least = most = 0
            windows = _windows(now)
            for other, its_windows in charges:
                if other is not now and other.started <= now.ended and windows & its_windows:
                    request = other.request
                    assert isinstance(request, Reserve)
                    refund = settled.get(request)
                    most += request.used if refund and refund.ended < now.started else request.cost
                    if len(windows | its_windows) == 1 and other.ended <= now.ended:
                        least += (
                            request.used if refund and refund.started <= now.ended else request.cost
                        )
            yield now, least, most


def within_the_budget(history: History) -> Iterator[Finding]:
    for now, least, _ in _balances(history):
        if now.admitted and least + now.request.cost > now.rate.limit:
            template = (
                "At {time}, {who} had spent {spent} in this window, and was allowed to reserve "
                "{cost} more. The budget is {rate}."
            )
            yield finding(template, now, spent=least, cost=now.request.cost)


def what_is_unused_comes_back(history: History) -> Iterator[Finding]:
    for now, _, most in _balances(history):
        if now.refused and most + now.request.cost <= now.rate.limit:
            template = (
                "At {time}, {who} could not reserve {cost}, but had spent {spent} in this window, "
                "after refunds. The budget is {rate}."
            )
            yield finding(template, now, spent=most, cost=now.request.cost)


def reserve(cost: int, used: int = 0, rate: Rate = BUDGET) -> Send:
    return Send(Reserve(rate=rate, cost=cost, used=used), shown=1)


def settled(which: int = 0) -> Send:
    return replace(end(Reserve(), which), shown=1)


def then_rest(rate: Rate, events: list[Event]) -> Scenario:
    """Five periods later, Redis may hold only what one request by ben leaves in an empty Redis."""
    ending = [Pause(rate.few_periods), NotShown([Send(Reserve("ben", rate))]), RecordKeys()]
    return Scenario(events, ending=ending, comparison=ending)


def a_refund(traffic: Traffic) -> Scenarios:
    """A call ends in the window after its own. Then one ends in its own."""
    late = [Pause(55), reserve(800, used=100), Pause(10)]
    yield Scenario([*late, reserve(1000), settled(), reserve(700)])
    yield Scenario([*late, settled(), reserve(1000), reserve(1)])
    yield Scenario([Pause(5), reserve(800, 100), reserve(300), settled(), reserve(900), reserve(1)])


def at_the_edge(traffic: Traffic) -> Scenarios:
    """The window ends between two commands of a refund, and another request spends the new one."""
    everything = Reserve(rate=BUDGET, cost=1000, used=1000, server=1)
    both = InEveryOrder(
        [End(of=Reserve()), everything], preemptions=0, lead=EVERY_STEP, apart=2 * LAST_MOMENT
    )
    last_moment = PauseUntilEdge(BUDGET.period, -LAST_MOMENT)
    yield Scenario([Pause(5), reserve(800), last_moment, both, reserve(700)])


def a_key_expires(traffic: Traffic) -> Scenarios:
    """The first, second or third key expires between two commands of a refund. If there are fewer
    keys, the refund comes after all have expired. It must not create one again without a TTL."""
    refund = During(End(of=Reserve()), EVERY_STEP, [Pause(2 * LAST_MOMENT)])
    for rate, expired in product([BUDGET, Rate(1000, DAY)], range(3)):
        after = PauseUntilExpiry(JUST_AFTER, most=rate.few_periods, otherwise=0)
        before = replace(after, offset=-LAST_MOMENT)
        events = [Pause(5), reserve(800, rate=rate), *[after] * expired, before, refund]
        yield then_rest(rate, [*events, reserve(700, rate=rate)])


def any_last_write(traffic: Traffic) -> Scenarios:
    """The user's last write is a refusal, or a refund of all, a part or nothing. No later
    reservation sets the TTL again."""
    yield then_rest(BUDGET, [Pause(5), reserve(1001)])
    yield then_rest(BUDGET, [Pause(5), reserve(800), reserve(300)])
    for used in (0, 100, 800):
        yield then_rest(BUDGET, [Pause(5), reserve(800, used), settled()])


def just_before_the_edge(traffic: Traffic) -> Scenarios:
    """A reservation is made in a window's last moment, or the window ends between two of its
    commands. Its refund comes in the first moment of the next window."""
    edge = to_edge(BUDGET, before=False)
    last_moment = PauseUntilEdge(BUDGET.period, -LAST_MOMENT)
    call = reserve(800)
    later = [reserve(1000, used=1000), settled(), reserve(700)]
    yield Scenario([last_moment, call, edge, *later])
    yield Scenario([last_moment, During(call.request, EVERY_STEP, [edge]), *later])


def beside_other_requests(traffic: Traffic) -> Scenarios:
    """A refund runs beside a reservation, and two refunds beside each other."""
    rival = Reserve(rate=BUDGET, cost=200, server=1)
    unused = Reserve(rate=BUDGET, cost=400, used=0, server=1)
    start = [Pause(5), reserve(400)]
    later = [reserve(801), reserve(800), reserve(200)]
    yield Scenario([*start, InEveryOrder([End(of=Reserve()), rival]), *later])
    # What was used must stay charged at every step of the refund.
    too_large = InEveryOrder([End(of=Reserve()), replace(rival, cost=400)])
    yield Scenario([Pause(5), reserve(800, used=700), too_large])
    refunds = InEveryOrder([End(of=Reserve()), End(of=Reserve(), which=1)])
    yield Scenario([*start, Send(unused), refunds, reserve(1000), reserve(1)])


def a_refusal_opens_the_window(traffic: Traffic) -> Scenarios:
    """A window's first estimate is too large, and is refused. The budget must still be free."""
    yield Scenario([Pause(50), reserve(900, used=900), Pause(15), reserve(1001), reserve(1000)])


def long_ids(traffic: Traffic) -> Scenarios:
    """Ids may differ only at the end. Each gets a refund of its own."""
    two = Send(Reserve(rate=BUDGET, cost=400, used=0, id=LONG_ID), 2)
    yield Scenario([Pause(5), two, settled(), reserve(601), settled(), reserve(1000)])


def reserve_settle_or_wait(traffic: Traffic, request: Request) -> list[Event]:
    assert isinstance(request, Reserve)
    some = [Send(request.varied(traffic.random)) for _ in range(3)]
    events = [*some, end(request, 0), end(request, -1), any_pause(traffic, request)]
    return traffic.random.choices(events, k=8)


PROMISE = Promise(
    title="Giving back what was not used",
    goal="A user may spend `limit` tokens in each window on the clock. `reserve` charges an "
    "estimate, if all of it fits. `settle` gives the unused part back, but only to the window "
    "that was charged. An idle user's data must be gone after five periods and a minute.",
    rules=[
        rules.every_request_is_answered,
        within_the_budget,
        what_is_unused_comes_back,
        expiry.nothing_is_left,
    ],
    quick_examples=[a_refund],
    examples=[
        at_the_edge,
        a_key_expires,
        any_last_write,
        just_before_the_edge,
        beside_other_requests,
        long_ids,
        *RACE_EXAMPLES,
        basics.odd_names,
        a_refusal_opens_the_window,
    ],
    workload=replace(COMMON_WORKLOAD, request=Reserve(), moves=[reserve_settle_or_wait]),
    accident_moves=[a_crowd],
)
