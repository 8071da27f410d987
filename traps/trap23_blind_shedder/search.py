"""Generated scenarios for `reserve`, and the model that judges them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from ratetraps.promises import Request, ServerDriver
from ratetraps.promises.search import (
    Ask,
    Crash,
    Crowd,
    Event,
    Finding,
    History,
    Outcome,
    Pause,
    Requests,
    Scenario,
    Search,
    StartServer,
    Traffic,
)
from ratetraps.promises.search.events import ClockStep, UnrelatedKeys

# The answer chooses its lease, in seconds, between these two.
SHORTEST_LEASE, LONGEST_LEASE = 10, 3600


@dataclass(frozen=True)
class Admit(Ask):
    capacity: int = 10
    reserve: int = 2
    critical: bool = False
    request: str = ""

    @property
    def who(self) -> str:
        return "a payment service" if self.critical else "a dashboard"

    @property
    def settings(self) -> str:
        return f"the fleet has {self.capacity} places, with a reserve of {self.reserve}"

    def resolve(self, history: History, number: int) -> Self:
        return replace(self, request=f"{'payment' if self.critical else 'listing'}{number}")

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.request, self.critical, self.capacity, self.reserve
        return driver.request(self.request, "admit", *arguments)


@dataclass(frozen=True)
class Finish(Ask):
    """Ends a running request of one kind, on the server that began it."""

    critical: bool = False
    which: int = 0  # an index, the oldest first
    request: str = ""
    decides = False

    def resolve(self, history: History, number: int) -> Self | None:
        ended = {o.ask.request for o in history.outcomes if isinstance(o.ask, Finish)}
        running = [
            outcome.ask
            for outcome in history.outcomes
            if isinstance(outcome.ask, Admit) and outcome.admitted and not history.has_died(outcome)
            if outcome.ask.critical == self.critical and outcome.ask.request not in ended
        ]
        if not -len(running) <= self.which < len(running):
            return None
        return replace(self, request=running[self.which].request, server=running[self.which].server)

    def start(self, driver: ServerDriver) -> Request:
        return driver.notify(f"{self.request} ends", "finish", self.request, self.critical)


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    def kinds(capacity: int, reserve: int) -> tuple[Admit, Admit]:
        listing = Admit(capacity=capacity, reserve=reserve)
        return listing, replace(listing, critical=True)

    def flood(ask: Admit, server: int = 0) -> Requests:
        return Requests(replace(ask, server=server), ask.capacity + 1)

    for capacity, reserve in [(10, 2), (1, 0), (1, 1), (4, 0), (3, 3), (7, 6), (6, 1)]:
        listing, payment = kinds(capacity, reserve)
        yield Scenario([flood(payment), flood(listing), flood(payment)])
        events: list[Event] = []
        for _ in range(22):
            ask, some = (
                traffic.random.choice([listing, payment]),
                traffic.random.randint(1, capacity),
            )
            ending = Finish(critical=ask.critical, which=traffic.random.choice([0, -1]))
            events.append(Requests(traffic.random.choice([ask, ending]), some))
            events.append(Pause(0.1))
        yield Scenario([*events, flood(listing, server=1), flood(payment, server=1)])

    listing, payment = kinds(130, 17)
    yield Scenario([flood(listing), Requests(payment, 18)])
    # A reserve of 1.4%, and a server whose last sight of the fleet was of an empty one.
    listing, payment = kinds(290, 4)
    stale = [Requests(listing), flood(listing, server=1), Requests(listing, 5)]
    yield Scenario([*stale, Requests(payment, 5)], extra=True)
    listing, payment = kinds(4, 1)
    yield Scenario([Requests(listing, 520), flood(payment)], extra=True)
    yield Scenario([UnrelatedKeys(), flood(listing), flood(payment)])

    # For minutes the fleet is full of short requests. Then servers die, under lighter traffic.
    replaced = [Pause(3), Requests(Finish()), Requests(listing, 2)]
    yield Scenario([flood(listing), *replaced * 45])
    yield Scenario([flood(listing), *replaced * 210], extra=True)
    for dead in (listing, payment):
        crash = [Requests(replace(dead, server=1), 2), Crash(replace(dead, server=1), 9)]
        for busy in (listing, payment):
            quick = [Requests(busy), Requests(Finish(critical=busy.critical))]
            busy_hour = [Pause(LONGEST_LEASE / 64), *quick] * 65
            yield Scenario([*crash, *busy_hour, flood(busy), flood(listing), flood(payment)])

    # A place that is freed on one server is free at once on another, which has been shedding.
    for ask in (listing, payment):
        freed = Requests(Finish(critical=ask.critical), 2)
        yield Scenario([flood(ask), flood(ask, server=1), freed, flood(ask, server=1)])

    for offset in (4000, -4000, 90, -90):
        yield Scenario(
            [StartServer(1, offset), flood(listing), flood(listing, 1), flood(payment, 1)]
        )
        yield Scenario([StartServer(0, offset), flood(listing), flood(listing, 1), flood(payment)])
        yield Scenario([flood(listing), ClockStep(0, offset), flood(listing), flood(payment)])

    listing, payment = kinds(16, 4)
    crowd = [replace(payment if n % 6 == 5 else listing, server=n % 3) for n in range(24)]
    ends = [Finish(which=which) for which in range(4)]
    forks = [StartServer(n, forked=True) for n in range(3)]
    yield Scenario([*forks, Crowd(crowd), Crowd([*ends, *crowd[:6]], "shuffled"), flood(listing)])
    for first in kinds(50, 5):
        rivals = [replace(first, critical=False, server=1)] * 44
        yield Scenario(
            [Crowd([first, *rivals], "one loses every conflict"), Requests(rivals[0], 2)]
        )


def the_reserve_is_kept(history: History) -> Iterator[Finding]:
    """A shedder may let critical requests in without any bound. But one that sheds them has a full
    fleet in view, and must not let an ordinary request into it."""
    ends = {o.ask.request: o for o in history.outcomes if isinstance(o.ask, Finish)}
    admits = [(o.ask, o) for o in history.outcomes if isinstance(o.ask, Admit)]
    sheds_critical = any(ask.critical and outcome.refused for ask, outcome in admits)

    def running(now: Outcome, among: list[tuple[Admit, Outcome]], *, surely: bool) -> list[Admit]:
        def has_ended(ask: Admit, began: Outcome) -> bool:
            if now.ended - began.started > (SHORTEST_LEASE if surely else LONGEST_LEASE + 1):
                return True
            end = ends.get(ask.request)
            return bool(end and (end.started <= now.ended if surely else end.ended < now.started))

        return [
            a for a, o in among if o.admitted and o.started <= now.ended and not has_ended(a, o)
        ]

    for index, (ask, outcome) in enumerate(admits):
        room = ask.capacity if ask.critical else ask.capacity - ask.reserve
        kind = "a critical" if ask.critical else "an ordinary"
        if outcome.refused and (busy := len(running(outcome, admits, surely=False))) < room:
            yield Finding(
                f"{kind} request is shed with {busy} running, where it may be one of {room}",
                outcome,
            )
        elif outcome.admitted:
            others = running(outcome, admits[:index], surely=True)
            ordinary = sum(not other.critical for other in others)
            if not ask.critical and ordinary >= room:
                yield Finding(f"{ordinary + 1} ordinary requests run, where {room} may", outcome)
            elif sheds_critical and not ask.critical and len(others) >= ask.capacity:
                yield Finding(
                    f"an ordinary request makes {len(others) + 1} running, in a fleet of "
                    f"{ask.capacity} that sheds critical ones when it is full",
                    outcome,
                )


SEARCHES = [Search(scenarios, [the_reserve_is_kept], if_unanswered="broken")]
