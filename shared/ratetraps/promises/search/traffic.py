"""Writes the traffic in scenarios. Purely random times miss a fault that depends on one instant, so
some events are aimed: just before and after each window edge, and each stored key's expiry."""

import math
import random
from dataclasses import dataclass, replace

from ratetraps.promises.driver import LATENCY
from ratetraps.promises.rate import Rate
from ratetraps.promises.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Requests
from ratetraps.promises.search.scenario import Ask, Event
from ratetraps.promises.subject import Subject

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


def drain(ask: Ask, gap: float = LATENCY, servers: int = 1) -> Requests:
    """A burst that goes on until it is refused, or is plainly too long."""
    return Requests(ask, 2 * ask.rate.limit + 2, gap, until_refused=True, servers=servers)


def burst(ask: Ask, count: int) -> Requests:
    return Requests(ask, count, LATENCY)


def pace(ask: Ask, load: float, periods: float) -> Requests:
    """Evenly spaced requests at `load` times the rate."""
    return Requests(ask, math.ceil(load * periods * ask.rate.limit), ask.rate.interval / load)


def repeated_drains(ask: Ask, every: float, periods: float) -> list[Event]:
    """Drain all that has come back, `every` so many periods: overload, with few refusals."""
    again = replace(drain(ask, 0), quota_left=every)
    return [Pause(every * ask.rate.period), again] * round(periods / every)


def rest(ask: Ask) -> Pause:
    return Pause(ask.rate.full_rest)


def moment(rate: Rate) -> float:
    """A short time, in which a whole burst fits."""
    return 0.002 + rate.period / 500 + 1.2 * LATENCY * rate.limit


def to_edge(rate: Rate, *, before: bool) -> PauseUntilEdge:
    return PauseUntilEdge(rate.period, -moment(rate) if before else 0.002)


def to_expiry(rate: Rate, *, before: bool) -> PauseUntilExpiry:
    return PauseUntilExpiry(-moment(rate) if before else 0.002, 2.1 * rate.period, rate.period)


@dataclass(frozen=True)
class Traffic:
    """What a promise writes its scenarios with."""

    random: random.Random
    subject: Subject
    template: Ask

    def ask(self, usual: Rate, user: str = "ana", server: int = 0) -> Ask:
        """A request at the usual rate, unless the audit was given one."""
        return replace(self.template, user=user, rate=self.subject.rate(usual), server=server)

    def asks(self, *usual: Rate) -> list[Ask]:
        return [self.ask(rate) for rate in usual]

    def some_time(self, ask: Ask) -> Pause:
        """A part of a period, so that nothing begins on a round time."""
        return Pause(round(self.random.uniform(0.05, 0.95) * ask.rate.period, 4))

    def mixed(self, ask: Ask, requests: int, servers: int = 1) -> list[Event]:
        """Bursts, even paces, polling and pauses, with about so many requests in all."""
        events: list[Event] = []
        left = max(requests, 3 * ask.rate.limit)
        while left > 0:
            server = self.random.randrange(servers)
            spread = self.random.choice([1, servers - server])
            chosen = replace(self._requests(replace(ask, server=server)), servers=spread)
            if chosen.cost > left + ask.rate.limit:
                chosen = replace(chosen, count=left)
            events += [self.pause(ask), chosen]
            # A drain that follows other traffic is often refused at once.
            left -= chosen.cost // 2 + 1 if chosen.until_refused else chosen.cost
        return events

    def pause(self, ask: Ask) -> Event:
        rate, before = ask.rate, self.random.random() < 0.5
        choices: list[Event] = [
            self.some_time(ask),
            Pause(self.random.choice([0.5, 0.99, 1.01, 1.5, 2.9]) * rate.interval),
            Pause(self.random.choice([0.99, 1.01, 1.15, 1.6, 2.05]) * rate.period),
            to_edge(rate, before=before),
            to_expiry(rate, before=before),
            PauseUntilEdge(1, -moment(rate) % 1 if before else 0.002),
            Pause(moment(rate)),
        ]
        return self.random.choice(choices)

    def _requests(self, ask: Ask) -> Requests:
        limit = ask.rate.limit
        choices = [
            drain(ask),
            drain(ask),
            burst(ask, limit),
            burst(ask, 1),
            burst(ask, self.random.randint(1, limit + 3)),
            pace(ask, self.random.choice([0.5, 0.9, 1.3, 3]), self.random.choice([0.5, 1, 2])),
            Requests(ask, 25, ask.rate.interval / 20),  # polls for long enough to earn a token
        ]
        return self.random.choice(choices)
