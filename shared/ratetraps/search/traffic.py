"""The pieces that examples and the generator write traffic with."""

import math
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Requests
from ratetraps.search.request import Ask
from ratetraps.search.scenario import Event, Scenario
from ratetraps.subject.driver import LATENCY
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import TEN_A_MINUTE, Rate

Scenarios = Iterator[Scenario]
JUST_AFTER = 0.002  # seconds. A key lives through the last millisecond of its TTL

# Each pair is two users, which a careless key would merge, or a careless script would choke on.
# None starts with }, which would empty the usual hash tag, {user}.
ODD_NAMES = [
    ("ana", "Ana"),
    ("ana:eu", "ana:us"),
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
    template: Ask

    def ask(self, usual: Rate = TEN_A_MINUTE, user: str = "ana") -> Ask:
        """A request at the usual rate, unless the audit was given one."""
        rate, stacked = self.subject.rate(usual), self.subject.stacked
        return replace(self.template, user=user, rate=rate, stacked=stacked)

    def asks(self, *usual: Rate) -> list[Ask]:
        return list(dict.fromkeys(map(self.ask, usual)))

    def some_time(self, ask: Ask) -> Pause:
        """A part of a period, so that nothing begins on a round time."""
        return Pause(round(self.random.uniform(0.05, 0.95) * ask.rate.period, 4))


def drain(ask: Ask, gap: float = LATENCY, servers: int = 1, shown: int = 0) -> Requests:
    """A burst that goes on until it is refused, or is plainly too long."""
    return Requests(ask, 2 * ask.rate.limit + 2, gap, True, servers, shown)


def burst(ask: Ask, count: int, shown: int = 0) -> Requests:
    return Requests(ask, count, LATENCY, shown=shown)


def leave(ask: Ask, tokens: int) -> Requests:
    """Spend all of a whole quota but so many tokens."""
    return Requests(ask, max(0, ask.rate.limit - tokens))


def pace(ask: Ask, load: float, periods: float) -> Requests:
    """Evenly spaced requests at `load` times the rate."""
    return Requests(ask, math.ceil(load * periods * ask.rate.limit), ask.rate.interval / load)


def repeated_drains(ask: Ask, every: float, periods: float) -> list[Event]:
    """Drain all that has come back, `every` so many periods: overload, with few refusals."""
    again = replace(drain(ask, 0), quota_left=every)
    return [Pause(every * ask.rate.period), again] * round(periods / every)


def spread(ask: Ask, size: int, servers: int) -> list[Ask]:
    """So many requests, which go to the servers in turn."""
    return [ask.on(number % servers) for number in range(size)]


def rest(ask: Ask) -> Pause:
    return Pause(ask.longest.full_rest)


def moment(rate: Rate) -> float:
    """A short time, in which a whole burst fits."""
    return JUST_AFTER + rate.period / 500 + 1.2 * LATENCY * rate.limit


def to_edge(rate: Rate, *, before: bool) -> PauseUntilEdge:
    return PauseUntilEdge(rate.period, -moment(rate) if before else JUST_AFTER)


def to_expiry(rate: Rate, *, before: bool) -> PauseUntilExpiry:
    return PauseUntilExpiry(-moment(rate) if before else JUST_AFTER, 2.1 * rate.period, rate.period)
