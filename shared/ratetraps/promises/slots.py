"""`slots`: a cap on each user's requests in flight, which a crash does not lower."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from ratetraps.promises import rules
from ratetraps.promises.in_flight import Begin, End, end, running
from ratetraps.search.accidents import (
    EVERY_STEP,
    ClockStep,
    During,
    Kill,
    StartServer,
    UnrelatedKeys,
)
from ratetraps.search.ask import Ask
from ratetraps.search.crowd import Crowd, Together
from ratetraps.search.events import Pause, Repeat, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, log_uniform
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, spread
from ratetraps.subject.driver import Request, ServerDriver
from ratetraps.subject.rate import DAY, HOUR


@dataclass(frozen=True)
class Acquire(Begin):
    cap: int = 2
    seconds: int = 30  # of its lease

    @property
    def settings(self) -> str:
        return f"the cap is {self.cap} at once, each with a lease of {self.seconds} s"

    @property
    def lease(self) -> tuple[float, float]:
        """Held for one lease, and free after two. An answer may round its times."""
        return self.seconds - 0.005, 2 * self.seconds + 0.9

    def start(self, driver: ServerDriver) -> Request:
        return driver.request(
            self.request, "acquire", self.user, self.request, self.cap, self.seconds
        )

    def end(self, driver: ServerDriver) -> Request:
        return driver.notify(f"{self.request} ends", "release", self.user, self.request)


def within_the_cap(history: History) -> Iterator[Finding]:
    for outcome, surely, _ in running(history):
        assert isinstance(outcome.ask, Acquire)
        held = sum(other.user == outcome.ask.user for other in surely)
        if outcome.admitted and held >= outcome.ask.cap:
            template = (
                "{who} has {held} requests running within their leases, where the cap is {cap}"
            )
            yield finding(template, outcome, held=held + 1, cap=outcome.ask.cap)


def free_slots_are_given(history: History) -> Iterator[Finding]:
    for outcome, _, maybe in running(history):
        assert isinstance(outcome.ask, Acquire)
        held = sum(other.user == outcome.ask.user for other in maybe)
        if outcome.refused and held < outcome.ask.cap:
            template = "{who} is refused, and must be admitted: at most {held} of {cap} slots were "
            template += "taken in the last two leases and not freed"
            yield finding(template, outcome, held=held, cap=outcome.ask.cap)


def fill(ask: Acquire, servers: int = 1, shown: int = 0) -> Requests:
    return Requests(ask, ask.cap + 1, servers=servers, shown=shown)


def server_dies(traffic: Traffic) -> Scenarios:
    """A server dies with a slot, or on its way to one. Short requests may keep the key alive."""
    ask, doomed = Acquire(server=1), Acquire(request="doomed")
    short = Repeat("ana makes a short request after 10 s", 6, [Requests(ask, 1, 10), end(ask, -1)])
    for step, meanwhile in [(99, short), (EVERY_STEP, short), (EVERY_STEP, Pause(60))]:
        yield Scenario([During(doomed, step, [Kill()]), meanwhile, Pause(1), fill(ask, shown=3)])


def caps_and_users(traffic: Traffic) -> Scenarios:
    """Servers share a user's slots, users do not, and a release frees exactly one."""
    for cap in (2, 1, 5):
        ana, ben = Acquire(cap=cap), Acquire("ben", server=1, cap=cap)
        yield Scenario([fill(ana), Requests(ana.on(1)), fill(ben), end(ana), fill(ana.on(1))])
    yield Scenario([fill(Acquire(name, cap=1)) for pair in ODD_NAMES for name in pair])
    quick, slow = Acquire("ben", cap=3, seconds=1), Acquire(cap=1, seconds=HOUR)
    yield Scenario([fill(quick), fill(slow), Pause(4), fill(quick), fill(slow)])
    yield Scenario([fill(Acquire(cap=70)), Pause(61), fill(Acquire(cap=70))])


def two_at_once(traffic: Traffic) -> Scenarios:
    """Two servers ask for the last slot, or the last two. Or a lease ends in mid-release."""
    for ask in (Acquire(cap=2), Acquire(cap=3)):
        yield Scenario([Requests(ask), Together([ask, ask.on(1)])])
    ask = Acquire(cap=1)
    for lead in (1, 2):
        handover = Together([End(of=ask), ask.on(1)], preemptions=1, lead=lead, apart=0.02)
        yield Scenario([Requests(ask), Pause(ask.seconds - 0.01), handover, fill(ask.on(1))])


def leases(traffic: Traffic) -> Scenarios:
    """A slot lasts its whole lease wherever it begins, and a late release frees nobody else's."""
    for cap, lease in [(1, 1), (3, 2), (2, 30), (4, HOUR), (2, 2 * DAY)]:
        ask = Acquire(cap=cap, seconds=lease)
        for start in (0.9, lease + 0.3):
            whole = [Pause(start), fill(ask), Pause(lease - 0.02), fill(ask)]
            yield Scenario([*whole, Pause(2 * lease + 1), fill(ask), end(ask), Requests(ask)])
        # While a lease runs out, requests keep coming: refused, short or overlapping ones.
        yield Scenario([fill(ask), Requests(ask, 14, lease / 4 + 0.1)])
        yield Scenario(
            [Requests(ask), *[Requests(ask, 1, lease / 3 + 0.1), end(ask, 1)] * 10, fill(ask)]
        )
        overlap = [Requests(ask, 1, 0.7 * lease / cap), end(ask), Requests(ask, 2)]
        yield Scenario([fill(ask), *overlap * 4 * cap])


def nothing_is_released(traffic: Traffic) -> Scenarios:
    """Slots come back with no release to sweep them, and when another user always comes first."""
    yield Scenario([Requests(Acquire(cap=3, seconds=5), 6, 4)])
    ana, ben = Acquire(seconds=2), Acquire("ben", seconds=2)
    both = [Requests(ben, 1, 0.6), end(ben), Requests(ana), end(ana, 1)]
    yield Scenario([Requests(ana), *both * 10, fill(ana)])


def servers_differ(traffic: Traffic) -> Scenarios:
    """Clocks differ or step, forked workers pick the same ids, or one server has been refusing."""
    ask, other = Acquire(), Acquire(server=1)
    for offset, (first, second) in product((100, -100, 20, -20), [(ask, other), (other, ask)]):
        later = [Pause(25), fill(second), Pause(65), fill(second)]
        yield Scenario([StartServer(1, offset), fill(first), *later])
    steps = [ClockStep(0, 100), fill(ask), ClockStep(0, -300), Pause(61), fill(ask)]
    yield Scenario([fill(ask), *steps])
    yield Scenario([*(StartServer(n, forked=True) for n in range(2)), fill(ask, servers=2)])
    yield Scenario([fill(ask), Requests(other, 60), end(ask), fill(other)])


def long_ids_and_other_keys(traffic: Traffic) -> Scenarios:
    """Ids may differ only at the end, as the spans of one trace do. A SCAN may miss keys."""
    yield Scenario([fill(Acquire(request="4bf92f3577b34da6a3ce929d0e0e4736" * 3 + ":"))])
    yield Scenario([UnrelatedKeys(), fill(Acquire()), end(Acquire()), fill(Acquire())])


def crowds(traffic: Traffic) -> Scenarios:
    """More requests than the cap, with releases among them. Fewer than the cap. Several users."""
    ask = Acquire(cap=10, seconds=HOUR)
    mixed = [*(End(of=ask, which=which) for which in range(5)), *spread(ask, 8, 3)]
    yield Scenario([Crowd(spread(ask, 24, 3)), Crowd(mixed, "shuffled"), fill(ask)])
    ask = Acquire(cap=40, seconds=HOUR)
    yield Scenario([Crowd([ask, *[ask.on(1)] * 39], "one loses every conflict"), Requests(ask)])
    users = [Acquire(f"user{cap}", cap=cap, seconds=HOUR) for cap in (1, 2, 5)]
    yield Scenario([Crowd(users * 4), *map(fill, users)])


def any_cap(traffic: Traffic, size: int) -> Ask:
    cap, seconds = log_uniform(traffic.random, 1, size / 6), log_uniform(traffic.random, 1, 2 * DAY)
    return Acquire(cap=round(cap), seconds=round(seconds))


def begin_end_or_wait(traffic: Traffic, ask: Ask) -> list[Event]:
    assert isinstance(ask, Acquire)
    pause = Pause(traffic.random.choice([0.1, 0.3, 0.45, 0.97, 1.02, 2.1]) * ask.seconds)
    crash = During(ask, traffic.random.randint(1, 3), [Kill()])
    events = [Requests(ask), fill(ask), end(ask, 0), end(ask, -1), pause, crash]
    return traffic.random.choices(events, [9, 3, 3, 6, 15, 1])


SLOTS = Promise(
    goal="Never more than the cap in flight. A crashed request's slot comes back within two "
    "leases, even under steady traffic, and a late release frees nobody else's.",
    summary="within the cap in every order, and through crashes",
    rules=[rules.every_request_is_answered, within_the_cap, free_slots_are_given],
    teaching=[server_dies, caps_and_users],
    examples=[
        two_at_once,
        leases,
        nothing_is_released,
        servers_differ,
        long_ids_and_other_keys,
        crowds,
    ],
    workload=Workload(settings=any_cap, moves=[begin_end_or_wait], servers=2),
)
