"""`reserve`: a load shedder keeps a part of the fleet for critical requests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from ratetraps.promises import race, rules, skew
from ratetraps.promises.in_flight import Begin, end, running
from ratetraps.search.accidents import During, Kill
from ratetraps.search.crowd import Together
from ratetraps.search.events import Pause, Repeat, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import (
    Workload,
    a_clock_step,
    a_crowd,
    in_any_deployment,
)
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Ask
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic
from ratetraps.subject.driver import Request, ServerDriver
from ratetraps.subject.rate import HOUR, Rate


@dataclass(frozen=True)
class Admit(Begin):
    """Its limit is the number of places for ordinary requests. Its period means nothing."""

    reserve: int = 2
    critical: bool = False
    lease = (10, HOUR + 1)  # the answer chooses its own, between these two

    @property
    def capacity(self) -> int:
        return self.rate.limit + self.reserve

    @property
    def who(self) -> str:
        return "a critical client" if self.critical else "an ordinary client"

    @property
    def settings(self) -> str:
        return (
            f"the capacity is {self.capacity}, with {self.reserve} reserved for critical requests"
        )

    @property
    def room(self) -> int:
        return self.capacity if self.critical else self.rate.limit

    def varied(self, random: Random) -> "Admit":
        return random.choices(kinds(self.capacity, self.reserve), [2, 1])[0]

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.request, self.critical, self.capacity, self.reserve
        return driver.request(self.request, "admit", *arguments)

    def end(self, driver: ServerDriver) -> Request:
        return driver.notify(f"{self.request} ends", "finish", self.request, self.critical)


def kinds(capacity: int, reserve: int) -> tuple[Admit, Admit]:
    """An ordinary request, and a critical one."""
    listing = Admit("dashboard", Rate(capacity - reserve, 60), request="ordinary", reserve=reserve)
    return listing, replace(listing, user="checkout", request="critical", critical=True)


def _critical(asks: list[Ask]) -> int:
    return sum(isinstance(ask, Admit) and ask.critical for ask in asks)


def free_places_are_given(history: History) -> Iterator[Finding]:
    for outcome, _, maybe in running(history):
        ask, busy = outcome.ask, len(maybe)
        assert isinstance(ask, Admit)
        if outcome.refused and ask.critical and _critical(maybe) < ask.reserve:
            template = (
                "A critical request was refused, with {running} other critical ones running. "
            )
            template += "The reserve must keep room for {reserve} critical requests."
            yield finding(template, outcome, running=_critical(maybe), reserve=ask.reserve)
        elif outcome.refused and busy < ask.room:
            template = "A critical" if ask.critical else "An ordinary"
            template += " request was refused while at most {busy} were running. "
            template += "It must be admitted when fewer than {room} are."
            yield finding(template, outcome, busy=busy, room=ask.room)


def the_reserve_is_kept(history: History) -> Iterator[Finding]:
    """A shedder may let critical requests in without any bound. But one that sheds them has a full
    fleet in view, and must not let an ordinary request into it."""
    sheds_critical = _critical([outcome.ask for outcome in history.outcomes if outcome.refused])
    for outcome, surely, _ in running(history):
        ask, ordinary = outcome.ask, len(surely) - _critical(surely)
        assert isinstance(ask, Admit)
        if outcome.admitted and not ask.critical and ordinary >= ask.room:
            template = "{ordinary} ordinary requests were running at once. At most {room} may, "
            template += "since the other places are reserved for critical requests."
            yield finding(template, outcome, ordinary=ordinary + 1, room=ask.room)
        elif (
            outcome.admitted and not ask.critical and sheds_critical and len(surely) >= ask.capacity
        ):
            template = (
                "An ordinary request was admitted, although all {capacity} places were taken. "
                "That makes {busy} running requests."
            )
            yield finding(template, outcome, busy=len(surely) + 1, capacity=ask.capacity)


def flood(ask: Admit, server: int = 0) -> Requests:
    return Requests(ask.on(server), ask.capacity + 1)


def a_flood(traffic: Traffic) -> Scenarios:
    """Payments get through a flood of listings. When one listing ends, one more gets in."""
    for listing, payment in [kinds(10, 2), kinds(3, 1), kinds(20, 7)]:
        payments = Requests(payment.on(1), payment.reserve)
        ends = [end(payment, count=payment.reserve), end(listing)]
        yield Scenario([flood(listing), Pause(5), payments, *ends, flood(listing, 1), payments])


def two_at_once(traffic: Traffic) -> Scenarios:
    """An ordinary request that will be shed must not hold a reserved place meanwhile."""
    listing, payment = kinds(3, 1)
    yield Scenario([flood(listing), Together([listing, payment.on(1)])])


def what_a_server_remembers(traffic: Traffic) -> Scenarios:
    """A server may stop checking once it has seen over 250 free places, or has shed over 500."""
    listing, payment = kinds(290, 4)
    yield Scenario([Requests(listing), flood(listing, 1), Requests(listing, 5)])
    listing, payment = kinds(4, 1)
    yield Scenario([Requests(listing, 520), flood(payment)])


def long_runs(traffic: Traffic) -> Scenarios:
    """For ten minutes the fleet is full of short requests. Or a server dies in light traffic."""
    listing, payment = kinds(4, 1)
    replaced = [Pause(3), end(listing), Requests(listing, 2)]
    yield Scenario(
        [flood(listing), Repeat("one ordinary request ends, and two more arrive", 210, replaced)]
    )
    for dead, busy in product((listing, payment), repeat=2):
        crash = [Requests(dead.on(1), 2), During(dead.on(1), 99, [Kill()])]
        hour = Repeat("one request starts and ends", 65, [Requests(busy, 1, HOUR / 64), end(busy)])
        yield Scenario([*crash, hour, flood(busy), flood(listing), flood(payment)])


def any_reserve(traffic: Traffic, ask: Ask) -> Ask:
    """It may be none of the fleet, or all of it."""
    return kinds(ask.rate.limit, traffic.random.randint(0, ask.rate.limit))[0]


def begin_or_end(traffic: Traffic, ask: Ask) -> list[Event]:
    assert isinstance(ask, Admit)
    random, some = traffic.random, traffic.random.randint(1, ask.capacity + 1)
    return [
        random.choice([Requests(ask, some), end(ask, random.choice([0, -1]), some)]),
        Pause(0.1),
    ]


PROMISE = Promise(
    title="Room for critical requests",
    goal="Keep `reserve` places free for critical requests. With a capacity of 10 and a "
    "reserve of 2, at most 8 ordinary requests run at once. A critical request may take "
    "any free place. If a server dies, its requests' places must come back within an "
    "hour.",
    rules=[rules.every_request_is_answered, free_places_are_given, the_reserve_is_kept],
    teaching=[a_flood],
    examples=[race.last_token, two_at_once, skew.days_of_skew, what_a_server_remembers, long_runs],
    workload=Workload(Admit(), any_reserve, [begin_or_end], servers=2, frame=in_any_deployment),
    nemesis=[a_crowd, a_clock_step],
)
