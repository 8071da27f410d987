"""Generated scenarios for `slots`, and the model that judges them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from ratetraps.promises import Request, ServerDriver
from ratetraps.promises.rate import DAY, HOUR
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
from ratetraps.promises.search.traffic import ODD_NAMES

SLACK = 0.005  # seconds, for answers that count in milliseconds


@dataclass(frozen=True)
class Acquire(Ask):
    cap: int = 2
    lease: int = 30
    request: str = "r"  # the start of its id, to which `resolve` adds a number

    @property
    def settings(self) -> str:
        return f"{self.who} may run {self.cap} at once, each with a lease of {self.lease} s"

    def resolve(self, history: History, number: int) -> Self:
        return replace(self, request=f"{self.request}{number}")

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.user, self.request, self.cap, self.lease
        return driver.request(self.request, "acquire", *arguments)


@dataclass(frozen=True)
class Release(Ask):
    """Ends one of the user's running requests, on the server that began it."""

    which: int = 0  # an index, the oldest first
    request: str = ""
    decides = False

    def resolve(self, history: History, number: int) -> Self | None:
        ended = {o.ask.request for o in history.outcomes if isinstance(o.ask, Release)}
        running = [
            outcome.ask
            for outcome in history.outcomes
            if isinstance(outcome.ask, Acquire)
            and outcome.admitted
            and not history.has_died(outcome)
            if outcome.ask.user == self.user and outcome.ask.request not in ended
        ]
        if not -len(running) <= self.which < len(running):
            return None
        return replace(self, request=running[self.which].request, server=running[self.which].server)

    def start(self, driver: ServerDriver) -> Request:
        return driver.notify(f"{self.request} ends", "release", self.user, self.request)


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    def fill(ask: Acquire, servers: int = 1) -> Requests:
        return Requests(ask, ask.cap + 1, servers=servers)

    def mixed(ask: Acquire, length: int) -> list[Event]:
        events: list[Event] = []
        for _ in range(length):
            here = replace(ask, server=traffic.random.randrange(2))
            choices: list[Event] = [
                *[Requests(here)] * 3,
                fill(here),
                *(Requests(Release(ask.user, which=which)) for which in (0, -1, -1)),
                *(Pause(part * ask.lease) for part in (0.1, 0.3, 0.45, 0.97, 1.02, 2.1)),
            ]
            events.append(traffic.random.choice(choices))
        return events

    for cap, lease in [(1, 1), (3, 2), (2, 30), (4, HOUR), (2, 2 * DAY)]:
        ask = Acquire(cap=cap, lease=lease)
        # Each slot lasts its whole lease wherever it begins, and is back after two.
        for start in (0.9, lease + 0.3):
            whole_lease = [Pause(start), fill(ask), Pause(lease - 0.02), fill(ask)]
            yield Scenario([*whole_lease, Pause(2 * lease + 1), fill(ask)])
        # Refused requests, and short ones, keep coming while a dead one's lease runs out.
        yield Scenario([fill(ask), Requests(ask, 14, lease / 4 + 0.1)])
        short: list[Event] = [Pause(lease / 3 + 0.1), Requests(ask), Requests(Release(which=1))]
        yield Scenario([Requests(ask), *short * 10, fill(ask)])
        # Requests that overlap all the time, and each end within their lease.
        overlap: list[Event] = [Pause(0.7 * lease / cap), Requests(ask), Requests(Release())]
        yield Scenario([fill(ask), *[*overlap, Requests(ask, 2)] * 4 * cap])
        crashes = [[*mixed(ask, 20), Crash(ask, turns)] for turns in (1, 2, 3)]
        yield Scenario([event for part in crashes for event in part] + mixed(ask, 10))

    # Clocks that differ or step, and workers that are forked.
    ask = Acquire(cap=2, lease=30)
    other = replace(ask, server=1)
    for offset in (100, -100, 20, -20):
        for first, second in [(ask, other), (other, ask)]:
            leases = [fill(first), Pause(25), fill(second), Pause(65), fill(second)]
            yield Scenario([StartServer(1, offset), *leases])
    yield Scenario([fill(ask), ClockStep(0, 100), fill(ask), ClockStep(0, -300), *mixed(ask, 20)])
    yield Scenario([*(StartServer(n, forked=True) for n in range(2)), fill(ask, servers=2)])

    # Users, a crowded Redis, and a large cap.
    yield Scenario([fill(Acquire(name, cap=1)) for pair in ODD_NAMES for name in pair])
    quick, slow = Acquire("ben", cap=3, lease=1), Acquire(cap=1, lease=HOUR)
    yield Scenario([fill(quick), fill(slow), Pause(4), fill(quick), fill(slow)])
    yield Scenario([UnrelatedKeys(), fill(ask), Requests(Release()), fill(ask)])
    yield Scenario([fill(Acquire(cap=70)), Pause(61), fill(Acquire(cap=70))])

    # Long ids that differ only at the end, as the spans of one trace do.
    yield Scenario([fill(Acquire(request="4bf92f3577b34da6a3ce929d0e0e4736" * 3 + ":"))])
    # A slot that is freed on one server is free at once on another, which has been refusing.
    ask = Acquire(cap=1)
    elsewhere = replace(ask, server=1)
    yield Scenario([Requests(ask), Requests(elsewhere, 60), Requests(Release()), fill(elsewhere)])
    # Another user's requests always come just before this one's.
    ask, ben = Acquire(cap=2, lease=2), Acquire("ben", cap=2, lease=2)
    both = [Requests(ben), Requests(Release("ben")), Requests(ask), Requests(Release(which=1))]
    yield Scenario([Requests(ask), *[Pause(0.6), *both] * 10, fill(ask)])

    # Crowds: more than the cap, fewer, and releases among them.
    ask = Acquire(cap=10, lease=HOUR)
    crowd = [replace(ask, server=number % 3) for number in range(24)]
    releases = [Release(which=which) for which in range(5)]
    yield Scenario([Crowd(crowd), Crowd([*releases, *crowd[:8]], "shuffled"), fill(ask)])
    roomy = [Acquire(cap=40, lease=HOUR, server=min(number, 1)) for number in range(40)]
    yield Scenario([Crowd(roomy, "one loses every conflict"), Requests(roomy[0])])
    users = [Acquire(f"user{cap}", cap=cap, lease=HOUR) for cap in (1, 2, 5)]
    yield Scenario([Crowd(users * 4), *map(fill, users)])


def slots_are_counted(history: History) -> Iterator[Finding]:
    """A slot is certainly held for one lease, and certainly free after two."""
    releases = {o.ask.request: o for o in history.outcomes if isinstance(o.ask, Release)}
    acquires = [(o.ask, o) for o in history.outcomes if isinstance(o.ask, Acquire)]

    def surely_holds(ask: Acquire, holder: Outcome, now: Outcome) -> bool:
        release = releases.get(ask.request)
        running = not release or release.started > now.ended
        return holder.admitted and running and now.ended - holder.started < ask.lease - SLACK

    def may_hold(ask: Acquire, holder: Outcome, now: Outcome) -> bool:
        release = releases.get(ask.request)
        running = holder.started <= now.ended and (not release or release.ended >= now.started)
        return not holder.refused and running and now.started - holder.ended < 2 * ask.lease + 0.9

    for index, (ask, outcome) in enumerate(acquires):
        if outcome.admitted:
            earlier = acquires[:index]
            held = sum(surely_holds(*pair, outcome) for pair in earlier if pair[0].user == ask.user)
            if held >= ask.cap:
                problem = f"{ask.who} has {held + 1} requests running within their leases"
                yield Finding(f"{problem}, where the cap is {ask.cap}", outcome)
        elif outcome.refused:
            held = sum(may_hold(*pair, outcome) for pair in acquires if pair[0].user == ask.user)
            if held < ask.cap:
                problem = f"{ask.who} is refused, and must be admitted: at most {held} of {ask.cap}"
                yield Finding(
                    f"{problem} slots were taken in the last two leases and not freed", outcome
                )


SEARCHES = [Search(scenarios, [slots_are_counted], if_unanswered="broken")]
