"""`reserve`: a load shedder keeps a part of the fleet for critical requests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ratetraps.promises import rules
from ratetraps.promises.in_flight import Begin, End, end, running
from ratetraps.search.accidents import ClockStep, During, Kill, StartServer, UnrelatedKeys
from ratetraps.search.ask import Ask
from ratetraps.search.crowd import Crowd, Together
from ratetraps.search.events import Pause, Repeat, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, log_uniform
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic
from ratetraps.subject.driver import Request, ServerDriver
from ratetraps.subject.rate import HOUR


@dataclass(frozen=True)
class Admit(Begin):
    capacity: int = 10
    reserve: int = 2
    critical: bool = False
    lease = (10, HOUR + 1)  # the answer chooses its own, between these two

    @property
    def who(self) -> str:
        return self.user

    @property
    def settings(self) -> str:
        return f"the fleet has {self.capacity} places, with a reserve of {self.reserve}"

    @property
    def room(self) -> int:
        return self.capacity if self.critical else self.capacity - self.reserve

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.request, self.critical, self.capacity, self.reserve
        return driver.request(self.request, "admit", *arguments)

    def end(self, driver: ServerDriver) -> Request:
        return driver.notify(f"{self.request} ends", "finish", self.request, self.critical)


def kinds(capacity: int, reserve: int) -> tuple[Admit, Admit]:
    """An ordinary request, and a critical one."""
    listing = Admit("a dashboard", request="listing", capacity=capacity, reserve=reserve)
    return listing, replace(listing, user="a payment service", request="payment", critical=True)


def _critical(asks: list[Ask]) -> int:
    return sum(isinstance(ask, Admit) and ask.critical for ask in asks)


def free_places_are_given(history: History) -> Iterator[Finding]:
    for outcome, _, maybe in running(history):
        ask, busy = outcome.ask, len(maybe)
        assert isinstance(ask, Admit)
        if outcome.refused and ask.critical and _critical(maybe) < ask.reserve:
            template = "a critical request is shed, with a reserve of {reserve}"
            yield finding(template, outcome, reserve=ask.reserve)
        elif outcome.refused and busy < ask.room:
            kind = "a critical" if ask.critical else "an ordinary"
            template = kind + " request is shed with {busy} running, where it may be one of {room}"
            yield finding(template, outcome, busy=busy, room=ask.room)


def the_reserve_is_kept(history: History) -> Iterator[Finding]:
    """A shedder may let critical requests in without any bound. But one that sheds them has a full
    fleet in view, and must not let an ordinary request into it."""
    sheds_critical = _critical([outcome.ask for outcome in history.outcomes if outcome.refused])
    for outcome, surely, _ in running(history):
        ask, ordinary = outcome.ask, len(surely) - _critical(surely)
        assert isinstance(ask, Admit)
        if outcome.admitted and not ask.critical and ordinary >= ask.room:
            template = "{ordinary} ordinary requests run, where {room} may"
            yield finding(template, outcome, ordinary=ordinary + 1, room=ask.room)
        elif (
            outcome.admitted and not ask.critical and sheds_critical and len(surely) >= ask.capacity
        ):
            template = "an ordinary request makes {busy} running, in a fleet of {capacity} that "
            template += "sheds critical ones when it is full"
            yield finding(template, outcome, busy=len(surely) + 1, capacity=ask.capacity)


def flood(ask: Admit, server: int = 0) -> Requests:
    return Requests(ask.on(server), ask.capacity + 1)


def a_flood(traffic: Traffic) -> Scenarios:
    """Payments get through a flood of listings. When one listing ends, one more gets in."""
    for listing, payment in [kinds(10, 2), kinds(3, 1), kinds(20, 7)]:
        payments = Requests(payment.on(1), payment.reserve)
        ends = [end(payment, count=payment.reserve), end(listing)]
        yield Scenario([flood(listing), Pause(5), payments, *ends, flood(listing, 1), payments])


def odd_fleets(traffic: Traffic) -> Scenarios:
    """The reserve is the least that critical requests get, and may be nothing or everything."""
    for capacity, reserve in [(10, 2), (1, 0), (1, 1), (4, 0), (3, 3), (7, 6), (130, 17)]:
        listing, payment = kinds(capacity, reserve)
        yield Scenario(
            [
                flood(payment),
                flood(listing),
                end(payment, count=capacity),
                flood(listing),
                flood(payment),
            ]
        )


def two_at_once(traffic: Traffic) -> Scenarios:
    """Two want the last ordinary place. One that will be shed must not hold a reserved place."""
    listing, payment = kinds(3, 1)
    yield Scenario([Requests(listing), Together([listing, listing.on(1)])])
    yield Scenario([flood(listing), Together([listing, payment.on(1)])])


def what_a_server_remembers(traffic: Traffic) -> Scenarios:
    """A server may go by its last sight of the fleet: an empty one, a full one, or a long storm."""
    listing, payment = kinds(290, 4)
    yield Scenario(
        [Requests(listing), flood(listing, 1), Requests(listing, 5), Requests(payment, 5)]
    )
    listing, payment = kinds(4, 1)
    for ask in (listing, payment):
        yield Scenario([flood(ask), flood(ask, 1), end(ask, count=2), flood(ask, 1)])
    yield Scenario([UnrelatedKeys(), Requests(listing, 520), flood(payment)])


def long_runs(traffic: Traffic) -> Scenarios:
    """For ten minutes the fleet is full of short requests. Or a server dies in light traffic."""
    listing, payment = kinds(4, 1)
    replaced = [Pause(3), end(listing), Requests(listing, 2)]
    yield Scenario([flood(listing), Repeat("a listing ends, and two arrive", 210, replaced)])
    for dead, busy in product((listing, payment), repeat=2):
        crash = [Requests(dead.on(1), 2), During(dead.on(1), 99, [Kill()])]
        hour = Repeat("one short request", 65, [Requests(busy, 1, HOUR / 64), end(busy)])
        yield Scenario([*crash, hour, flood(busy), flood(listing), flood(payment)])


def clocks_differ(traffic: Traffic) -> Scenarios:
    """A clock that is off by more than the lease takes running requests for dead ones."""
    listing, payment = kinds(4, 1)
    for offset in (4000, -4000, 90, -90):
        for skewed in (0, 1):
            floods = [flood(listing), flood(listing, 1), flood(payment, skewed)]
            yield Scenario([StartServer(skewed, offset), *floods])
        yield Scenario([flood(listing), ClockStep(0, offset), flood(listing), flood(payment)])


def crowds(traffic: Traffic) -> Scenarios:
    """Both kinds at once on forked workers, and one request that loses every conflict."""
    listing, payment = kinds(16, 4)
    crowd = [(payment if n % 6 == 5 else listing).on(n % 3) for n in range(24)]
    mixed = [*(End(of=listing, which=which) for which in range(4)), *crowd[:6]]
    forks = [StartServer(n, forked=True) for n in range(3)]
    yield Scenario([*forks, Crowd(crowd), Crowd(mixed, "shuffled"), flood(listing)])
    rival = kinds(50, 5)[0].on(1)
    for first in kinds(50, 5):
        yield Scenario(
            [Crowd([first, *[rival] * 44], "one loses every conflict"), Requests(rival, 2)]
        )


def any_fleet(traffic: Traffic, size: int) -> Ask:
    capacity = round(log_uniform(traffic.random, 1, size / 4))
    return kinds(capacity, traffic.random.randint(0, capacity))[0]


def begin_or_end(traffic: Traffic, ask: Ask) -> list[Event]:
    assert isinstance(ask, Admit)
    random = traffic.random
    kind, some = random.choice(kinds(ask.capacity, ask.reserve)), random.randint(1, ask.capacity)
    events = [Requests(kind.on(ask.server), some), end(kind, random.choice([0, -1]), some)]
    return [random.choice(events), Pause(0.1)]


RESERVE = Promise(
    goal="Ordinary requests get all of the fleet but the reserve, and critical ones get any place "
    "that is free, so they still get in during a flood. A dead request's place comes back within "
    "an hour.",
    summary="critical requests get through a flood",
    rules=[rules.every_request_is_answered, free_places_are_given, the_reserve_is_kept],
    teaching=[a_flood],
    examples=[odd_fleets, two_at_once, what_a_server_remembers, clocks_differ, crowds, long_runs],
    workload=Workload(settings=any_fleet, moves=[begin_or_end], servers=2),
)
