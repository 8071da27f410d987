"""The pieces that examples and the generator write traffic with."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Send
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.subject.driver import LATENCY
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import TEN_A_MINUTE, Rate

Scenarios = Iterator[Scenario]
JUST_AFTER = 0.002  # seconds. A key lives through the last millisecond of its TTL
MANY = 1050  # requests: over a threshold of 1,000, and more than a pool or table of 1,024 holds

# Each pair is two users, which a careless key would merge, or a careless script would choke on.
# None starts with }, which would empty the usual hash tag, {user}.
ODD_NAMES = [
    ("ana", "Ana"),
    ("ana:eu", "ana:us"),
    ("dan:work", "dan"),
    ("a:b", "a_b"),
    ("a b", "a-b"),
    ("abc", "a*"),
    ("a[bc]?", "a\\"),
    ("o'brien", 'say "hi"'),
    ("{ben}", "ben"),
    ("c{x}1", "c{}2"),
    ("zoé", "zoë"),
    ("名前", "名字"),
    ("7", "007"),
    ("100%s", "10.0.0.1"),
    ("2001:db8::1", "2001:db9::1"),
    ("plumless", "buckeroo"),  # these have the same CRC-32
    ("x" * 1100 + "1", "x" * 1100 + "2"),
]


@dataclass(frozen=True)
class Traffic:
    """What an example or a move is given. `template` is the promise's plainest request."""

    random: random.Random
    subject: Subject
    template: Request

    def request(self, usual: Rate = TEN_A_MINUTE, user: str = "ana") -> Request:
        """A request at the usual rate, unless the audit was given one."""
        rate, stacked = self.subject.rate(usual), self.subject.stacked
        return replace(self.template, user=user, rate=rate, stacked=stacked)

    def requests(self, *usual: Rate) -> list[Request]:
        return list(dict.fromkeys(map(self.request, usual)))

    def other_users(self) -> list[Send]:
        """Four groups of new users: at ana's rate, with a lower limit, with a higher one, and with
        a shorter period. If all users share a few keys, one of the 25 probably has ana's."""
        requests = self.requests(TEN_A_MINUTE, Rate(1, 60), Rate(100, 60), Rate(10, 1))
        return [Send(replace(request, user=NEW_USER), 25) for request in requests]

    def some_time(self, request: Request) -> Pause:
        """A part of a period, so that nothing begins on a round time."""
        return Pause(round(self.random.uniform(0.05, 0.95) * request.rate.period, 4))


def drain(request: Request, *, servers: int = 1, shown: int = 0) -> Send:
    """A burst that goes on until it is refused, or is plainly too long."""
    return Send(
        request, 2 * request.rate.limit + 2, until_refused=True, servers=servers, shown=shown
    )


def instant_drain(request: Request) -> Send:
    """For a rule that counts the admissions of one instant. No real client is this fast, so the
    rule must not insist on the very last token. See LATENCY."""
    return replace(drain(request), gap=0)


def spend_all_but(request: Request, tokens: int) -> Send:
    """For a user who has a whole quota. Afterwards, so many tokens are left."""
    return Send(request, max(0, request.rate.limit - tokens))


def pace(request: Request, load: float, periods: float) -> Send:
    """Evenly spaced requests at `load` times the rate."""
    rate = request.rate
    return Send(request, math.ceil(load * periods * rate.limit), rate.interval / load)


def repeated_drains(request: Request, every: float, periods: float) -> list[Event]:
    """Drain all that has come back, `every` so many periods: overload, with few refusals."""
    again = replace(drain(request), quota_left=every)
    return [Pause(every * request.rate.period), again] * round(periods / every)


def round_robin(request: Request, size: int, servers: int) -> list[Request]:
    """So many requests, which go to the servers in turn."""
    return [request.on(number % servers) for number in range(size)]


def long_pause(request: Request) -> Pause:
    """After it, every sound limiter has forgotten the user's requests."""
    return Pause(request.longest.full_rest)


def moment(rate: Rate) -> float:
    """A short time, in which a whole burst fits."""
    return JUST_AFTER + rate.period / 500 + 1.2 * LATENCY * rate.limit


def to_edge(rate: Rate, *, before: bool) -> PauseUntilEdge:
    return PauseUntilEdge(rate.period, -moment(rate) if before else JUST_AFTER)


def to_expiry(rate: Rate, *, before: bool) -> PauseUntilExpiry:
    return PauseUntilExpiry(-moment(rate) if before else JUST_AFTER, 2.1 * rate.period, rate.period)
