"""Draws scenarios: a rate, then traffic, with accidents among it.

A *move* gives a few events. A promise names its own moves, and may use those below. Purely random
times would miss a fault that depends on one instant. So some pauses are aimed: they end just before
or just after a window's edge or a key's expiry.

Later scenarios are larger, with higher limits. A greater budget therefore reaches further.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from random import Random

from ratetraps.search.ask import Ask
from ratetraps.search.events import Pause, PauseUntilEdge, Requests
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Traffic, burst, drain, moment, pace, to_edge, to_expiry
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

FIRST_SIZE, GROWTH = 30, 10  # requests in the first scenario, and how many more in each next one
ACCIDENT_CHANCE = 0.4  # before each move
MAX_PERIOD = 31 * DAY

Move = Callable[[Traffic, Ask], Sequence[Event]]


def log_uniform(random: Random, low: float, high: float) -> float:
    """As likely from 1 to 10 as from 10 to 100."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def any_rate(traffic: Traffic, size: int) -> Ask:
    """A quota that the scenario can spend about three times. Half of the periods are round."""
    random = traffic.random
    periods = [random.choice([1, 10, 60, HOUR, DAY, WEEK]), log_uniform(random, 1, MAX_PERIOD)]
    return traffic.ask(Rate(round(log_uniform(random, 1, size / 3)), int(random.choice(periods))))


def slow_rate(traffic: Traffic, size: int) -> Ask:
    """A token takes whole minutes, so no refill hides a wrong count."""
    limit = round(log_uniform(traffic.random, 1, size / 3))
    return traffic.ask(Rate(limit, min(MAX_PERIOD, limit * 60 * traffic.random.randint(2, 60))))


def any_pause(traffic: Traffic, ask: Ask) -> Event:
    rate, random = ask.rate, traffic.random
    before = random.random() < 0.5
    pauses: list[Event] = [
        traffic.some_time(ask),
        Pause(random.choice([0.5, 0.99, 1.01, 1.5, 2.9]) * rate.interval),
        Pause(random.choice([0.99, 1.01, 1.15, 1.6, 2.05]) * rate.period),
        Pause(random.choice([moment(rate), rate.full_rest])),
        to_edge(rate, before=before),
        to_expiry(rate, before=before),
        PauseUntilEdge(1, -moment(rate) % 1 if before else 0.002),
    ]
    return random.choice(pauses)


def some_requests(traffic: Traffic, ask: Ask) -> list[Event]:
    """After a pause: a burst, an even pace, or polling for long enough to earn a token."""
    random, limit = traffic.random, ask.rate.limit
    requests = [
        drain(ask),
        burst(ask, random.choice([1, limit, random.randint(1, limit + 3)])),
        pace(ask, random.choice([0.5, 0.9, 1.3, 3]), random.choice([0.5, 1, 2])),
        Requests(ask, 25, ask.rate.interval / 20),
    ]
    return [any_pause(traffic, ask), *random.choices(requests, [2, 3, 1, 1])]


def straddle(traffic: Traffic, ask: Ask) -> list[Event]:
    """A burst just before an edge or an expiry, and a drain just after it."""
    until = traffic.random.choice([to_edge, to_expiry])
    first = burst(ask, max(1, ask.rate.limit - traffic.random.randrange(2)))
    return [until(ask.rate, before=True), first, until(ask.rate, before=False), drain(ask)]


def as_drawn(traffic: Traffic, ask: Ask, events: Sequence[Event]) -> Scenario:
    return Scenario(events)


@dataclass(frozen=True)
class Workload:
    """How to make a promise's traffic."""

    request: Ask = field(default_factory=Ask)  # the plainest one
    settings: Callable[[Traffic, int], Ask] = any_rate  # draws the request, for a scenario's size
    moves: Sequence[Move] = (some_requests, some_requests, straddle)
    servers: int = 1  # each move goes to one of these
    frame: Callable[[Traffic, Ask, Sequence[Event]], Scenario] = as_drawn  # adds set-up and ending


def generate(
    traffic: Traffic, workload: Workload, nemesis: Sequence[Move], number: int
) -> Scenario:
    size, random, events = FIRST_SIZE + GROWTH * number, traffic.random, list[Event]()
    ask = workload.settings(traffic, size)
    room = size
    for _ in range(size):  # at a high limit that an audit has fixed, few moves may fit
        if room <= 0:
            break
        moves = nemesis if nemesis and random.random() < ACCIDENT_CHANCE else workload.moves
        drawn = random.choice(moves)(traffic, ask.on(random.randrange(workload.servers)))
        if (requests := sum(event.requests for event in drawn)) <= room + size:
            events += drawn
            room -= requests
    return workload.frame(traffic, ask, events)
