"""`reserve`: a load shedder keeps a part of the fleet for critical requests."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random

from ratetraps.promises import race, rules, skew
from ratetraps.promises.in_flight import LONG_ID, Begin, an_end_at_the_same_time, end, running
from ratetraps.search.accidents import LAST_STEP, During, Kill
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Pause, Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, a_clock_step, a_crowd, in_any_deployment
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, Scenarios, Traffic, round_robin
from ratetraps.subject.driver import PendingRequest, ServerDriver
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

    def start(self, driver: ServerDriver) -> PendingRequest:
        arguments = self.id, self.critical, self.capacity, self.reserve
        return driver.request(self.id, "admit", *arguments)

    def end(self, driver: ServerDriver) -> PendingRequest:
        return driver.notify(f"{self.id} ends", "finish", self.id, self.critical)


def kinds(capacity: int, reserve: int) -> tuple[Admit, Admit]:
    """An ordinary request, and a critical one."""
    listing = Admit("dashboard", Rate(capacity - reserve, 60), id="ordinary", reserve=reserve)
    return listing, replace(listing, user="checkout", id="critical", critical=True)


def _critical(requests: list[Request]) -> int:
    return sum(isinstance(request, Admit) and request.critical for request in requests)


def free_places_are_given(history: History) -> Iterator[Finding]:
    for outcome, _, maybe in running(history):
        request = outcome.request
        busy = len(maybe)
        assert isinstance(request, Admit)
        has_died = any(outcome.started - time > HOUR for _, time in history.deaths)
        dead = " A dead server's places must be free after an hour." if has_died else ""
        if outcome.refused and request.critical and _critical(maybe) < request.reserve:
            template = (
                "A critical request was refused, with {running} other critical ones running. "
            )
            template += "The reserve must keep room for {reserve} critical requests." + dead
            yield finding(template, outcome, running=_critical(maybe), reserve=request.reserve)
        elif outcome.refused and busy < request.room:
            template = "A critical" if request.critical else "An ordinary"
            template += " request was refused while at most {busy} were running. "
            template += "It must be admitted when fewer than {room} are." + dead
            yield finding(template, outcome, busy=busy, room=request.room)


def the_reserve_is_kept(history: History) -> Iterator[Finding]:
    """A shedder may let critical requests in without any bound. But one that sheds them has a full
    fleet in view, and must not let an ordinary request into it."""
    sheds_critical = _critical([outcome.request for outcome in history.outcomes if outcome.refused])
    for outcome, surely, _ in running(history):
        request = outcome.request
        ordinary = len(surely) - _critical(surely)
        assert isinstance(request, Admit)
        if outcome.admitted and not request.critical and ordinary >= request.room:
            template = "{ordinary} ordinary requests were running at once. At most {room} may, "
            template += "since the other places are reserved for critical requests."
            yield finding(template, outcome, ordinary=ordinary + 1, room=request.room)
        elif (
            outcome.admitted
            and not request.critical
            and sheds_critical
            and len(surely) >= request.capacity
        ):
            template = (
                "An ordinary request was admitted, although all {capacity} places were taken. "
                "That makes {busy} running requests."
            )
            yield finding(template, outcome, busy=len(surely) + 1, capacity=request.capacity)


def flood(request: Admit, server: int = 0) -> Send:
    return Send(request.on(server), request.capacity + 1)


def a_flood(traffic: Traffic) -> Scenarios:
    """Payments get through a flood of listings. When one listing ends, one more gets in."""
    for listing, payment in [kinds(10, 2), kinds(3, 1), kinds(20, 7)]:
        payments = Send(payment.on(1), payment.reserve)
        ends = [end(payment, count=payment.reserve), end(listing)]
        yield Scenario([flood(listing), Pause(5), payments, *ends, flood(listing, 1), payments])


def what_a_server_remembers(traffic: Traffic) -> Scenarios:
    """Some servers stop checking after they have seen 250 free places, or have shed 1,000."""
    listing, payment = kinds(290, 4)
    yield Scenario([Send(listing), flood(listing, 1), Send(listing, 5)])
    listing, payment = kinds(4, 1)
    room_again = [end(payment, count=payment.capacity), end(listing), Send(listing)]
    yield Scenario([Send(listing, MANY), flood(payment), *room_again])


def a_long_overload(traffic: Traffic) -> Scenarios:
    """For over ten minutes the fleet is full. Its count must not expire meanwhile. Each request
    runs for 9.9 s, which is just under the shortest lease."""
    listing, _ = kinds(4, 1)
    replaced = [Pause(3.3), Send(listing), end(listing), Send(listing)]
    note = "an ordinary request arrives, the oldest ends, and one more arrives"
    yield Scenario([flood(listing), Repeat(note, 190, replaced)])


def _crash(request: Request) -> list[Event]:
    """The second server dies with three such requests running."""
    return [Send(request.on(1), 2), During(request.on(1), LAST_STEP, [Kill()])]


def _light_hour(request: Admit) -> Repeat:
    """It lasts just over an hour, which is the longest lease."""
    return Repeat("one request starts and ends", 65, [Send(request, 1, HOUR / 64), end(request)])


def server_dies(traffic: Traffic) -> Scenarios:
    """A server dies with three running requests, which fill all the ordinary places or only some.
    Light traffic then goes on for an hour. Either kind of request may be the one that dies, that
    goes on, or that first needs the places."""
    for listing, payment in [kinds(4, 1), kinds(10, 2)]:
        for dead, busy, first in product((listing, payment), repeat=3):
            floods = [flood(first), flood(listing), flood(payment)]
            yield Scenario([*_crash(dead), _light_hour(busy), *floods])


def a_second_crash(traffic: Traffic) -> Scenarios:
    """The clean-up after one crash must not prevent the clean-up after the next."""
    for request in kinds(10, 2):
        crash_and_hour = [*_crash(request), _light_hour(request)]
        yield Scenario([*crash_and_hour, *crash_and_hour, flood(request)])


def a_crowd_after_a_crash(traffic: Traffic) -> Scenarios:
    """Many requests find the dead ones' places at the same time. Each place may go to only one."""
    listing, _ = kinds(10, 2)
    crowd = Crowd(round_robin(listing, 2 * listing.capacity, 2))
    yield Scenario([*_crash(listing), _light_hour(listing), crowd])


def a_busy_fleet_after_a_crash(traffic: Traffic) -> Scenarios:
    """Another server is at work before the crash, and then gets a request every 9 s. That is under
    the shortest lease, so any lease or TTL that it renews for the dead requests never ends."""
    # In the last case, the dead requests fill every ordinary place.
    for request in [*kinds(10, 2), kinds(4, 1)[0]]:
        hour = Repeat("one request starts and ends", 401, [Send(request, 1, 9), end(request)])
        yield Scenario([Send(request), end(request), *_crash(request), hour, flood(request)])


def long_ids(traffic: Traffic) -> Scenarios:
    """Ids may differ only at the end. Each takes and frees a place of its own."""
    listing = replace(kinds(4, 1)[0], id=LONG_ID)
    yield Scenario([flood(listing), end(listing), flood(listing)])


def any_reserve(traffic: Traffic, request: Request) -> Request:
    """It may be none of the fleet, or all of it."""
    return kinds(request.rate.limit, traffic.random.randint(0, request.rate.limit))[0]


def begin_or_end(traffic: Traffic, request: Request) -> list[Event]:
    assert isinstance(request, Admit)
    random = traffic.random
    some = traffic.random.randint(1, request.capacity + 1)
    return [
        random.choice([Send(request, some), end(request, random.choice([0, -1]), some)]),
        Pause(0.1),
    ]


PROMISE = Promise(
    title="Room for critical requests",
    goal="Keep `reserve` places free for critical requests. With a capacity of 10 and a "
    "reserve of 2, at most 8 ordinary requests run at once. A critical request may take "
    "any free place. If a server dies, its requests' places must come back within an hour.",
    rules=[rules.every_request_is_answered, free_places_are_given, the_reserve_is_kept],
    quick_examples=[a_flood],
    examples=[
        race.last_token,
        skew.days_of_skew,
        what_a_server_remembers,
        a_long_overload,
        server_dies,
        a_second_crash,
        a_crowd_after_a_crash,
        a_busy_fleet_after_a_crash,
        long_ids,
        an_end_at_the_same_time,
    ],
    workload=Workload(Admit(), any_reserve, [begin_or_end], servers=2, wrap=in_any_deployment),
    accident_moves=[a_crowd, a_clock_step],
)
