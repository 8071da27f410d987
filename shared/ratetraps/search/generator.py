"""Draws scenarios: a rate, then traffic, with accidents among it.

A *move* gives a few events. A promise may use the moves below, and add its own. Purely random
times would miss a bug that depends on one instant. So some pauses are aimed: they end just before
or just after a window's edge or a key's expiry.

Later scenarios are larger, with higher limits. A greater budget therefore reaches further.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from ratetraps.search.accidents import ClockStep, StartServer, UnrelatedKeys
from ratetraps.search.crowd import ORDERS, Crowd
from ratetraps.search.events import Pause, PauseUntilEdge, Send
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Traffic, drain, moment, to_edge, to_expiry
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

FIRST_SIZE = 20  # requests in the first scenario
GROWTH = 4  # each scenario has so many more requests than the one before
ACCIDENT_CHANCE = 0.4  # before each move
MAX_ACCIDENTS = 20  # in one scenario. Each may kill a server, and a run can start only 26
MAX_PERIOD = 31 * DAY
MAX_CROWD = 50
# The scenarios take turns with these ranges of periods, so that a small budget tries them all.
PERIODS = [(60, DAY), (1, 4), (DAY, WEEK), (10, 60), (WEEK, MAX_PERIOD)]

Move = Callable[[Traffic, Request], Sequence[Event]]
Wrap = Callable[[Traffic, Request, Sequence[Event]], Scenario]


def log_uniform(random: Random, low: float, high: float) -> float:
    """As likely from 1 to 10 as from 10 to 100."""
    return math.exp(random.uniform(math.log(low), math.log(high)))


def any_pause(traffic: Traffic, request: Request) -> Event:
    rate, random = request.rate, traffic.random
    before = random.random() < 0.5
    pauses: list[Event] = [
        traffic.some_time(request),
        Pause(random.choice([0.5, 0.99, 1.01, 1.5, 2.9]) * rate.interval),
        Pause(random.choice([0.99, 1.01, 1.15, 1.6, 2.05]) * rate.period),
        Pause(random.choice([moment(rate), rate.full_rest, 4 * rate.full_rest])),
        to_edge(rate, before=before),
        to_expiry(rate, before=before),
        PauseUntilEdge(1, -moment(rate) % 1 if before else 0.002),
    ]
    return random.choice(pauses)


def a_burst(traffic: Traffic, request: Request) -> list[Event]:
    random, limit = traffic.random, request.rate.limit
    size = random.choice([1, limit, random.randint(1, limit + 3)])
    return [any_pause(traffic, request), random.choice([Send(request, size), drain(request)])]


def lasting_traffic(traffic: Traffic, request: Request) -> list[Event]:
    """Even requests, from half the rate to fast polling, or one drain after another."""
    load = log_uniform(traffic.random, 0.5, 20)  # times the rate
    every = log_uniform(traffic.random, 0.05, 0.5)  # periods between two drains
    even = Send(request, 20, request.rate.interval / load)
    drains = [Pause(every * request.rate.period), replace(drain(request), quota_left=every)] * 8
    return traffic.random.choice([[even], drains])


def straddle(traffic: Traffic, request: Request) -> list[Event]:
    """A burst just before an edge or an expiry, and a drain just after it."""
    until = traffic.random.choice([to_edge, to_expiry])
    rate = request.rate
    first = Send(request, max(1, rate.limit - traffic.random.randrange(2)))
    return [until(rate, before=True), first, until(rate, before=False), drain(request)]


def a_crowd(traffic: Traffic, request: Request) -> list[Event]:
    """It starts at a round time, which a limiter that stores only 14 digits still holds exactly."""
    random = traffic.random
    size = round(log_uniform(random, 2, MAX_CROWD))
    servers = random.randint(1, 3)
    requests = [request.varied(random).on(number % servers) for number in range(size)]
    return [PauseUntilEdge(1 / 8, 0), Crowd(requests, random.choice([*ORDERS]))]


def a_clock_step(traffic: Traffic, request: Request) -> list[Event]:
    """Between two drains, a server's clock steps by a part of a period, or by days."""
    random = traffic.random
    seconds = random.choice([log_uniform(random, 0.1, 4) * request.rate.period, 2 * DAY])
    step = ClockStep(request.server, round(random.choice([-1, 1]) * seconds, 3))
    return [drain(request), step, drain(request), drain(request.on(1 - request.server))]


PLAIN_MOVES = (a_burst, a_burst, lasting_traffic, straddle)


def slowed(traffic: Traffic, request: Request) -> Request:
    """A token takes between two minutes and an hour, so no refill hides a wrong count."""
    period = request.rate.limit * traffic.random.randint(120, HOUR)
    return traffic.request(Rate(request.rate.limit, min(MAX_PERIOD, period)), request.user)


def unchanged(traffic: Traffic, request: Request) -> Request:
    return request


def as_drawn(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return Scenario(events)


def in_any_deployment(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    """The servers may be forked from one parent, or Redis may hold other applications' keys."""
    forks = [StartServer(number, forked=True) for number in range(3)]
    deployments: list[Sequence[Event]] = [[], forks, [UnrelatedKeys()]]
    return Scenario([*traffic.random.choice(deployments), *events])


@dataclass(frozen=True)
class Workload:
    """How to make a promise's traffic."""

    request: Request = field(default_factory=Request)  # the plainest one
    adjust: Callable[[Traffic, Request], Request] = unchanged  # changes a user's drawn request
    moves: Sequence[Move] = PLAIN_MOVES
    servers: int = 1  # each move goes to one of these
    second_user: bool = False  # whether some moves are by another user, who has another rate
    wrap: Wrap = as_drawn  # makes a scenario of the drawn events, with any set-up and ending


def generate(
    traffic: Traffic, workload: Workload, accident_moves: Sequence[Move], number: int
) -> Scenario:
    """Draw one move after another, until the scenario has about `size` requests."""
    size = FIRST_SIZE + GROWTH * number
    random = traffic.random

    def draw(user: str, periods: tuple[int, int]) -> Request:
        """A quota that the scenario can spend three times or more. Some periods are round."""
        period = random.choice([*periods, log_uniform(random, *periods)])
        rate = Rate(round(log_uniform(random, 1, size / 3)), round(period))
        return workload.adjust(traffic, traffic.request(rate, user))

    ana = draw("ana", PERIODS[number % len(PERIODS)])
    ben = draw("ben", random.choice(PERIODS))
    users = [ana, ana, ana, ben] if workload.second_user else [ana]
    events: list[Event] = []
    made = 0  # requests in those events
    accidents_left = MAX_ACCIDENTS if accident_moves else 0
    for _ in range(size):  # at a high limit that an audit has fixed, few moves may fit
        if made >= size:
            break
        moves = workload.moves
        if accidents_left and random.random() < ACCIDENT_CHANCE:
            moves = accident_moves
            accidents_left -= 1
        request = random.choice(users).varied(random).on(random.randrange(workload.servers))
        drawn = random.choice(moves)(traffic, request)
        requests = sum(event.request_count for event in drawn)
        if made + requests <= 2 * size:
            events += drawn
            made += requests
    return workload.wrap(traffic, ana, events)
