"""What happened in a scenario. Times are seconds since it began."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ratetraps.lab import Fault, Key
from ratetraps.lab.clock import START
from ratetraps.lab.redis.proxy import Step
from ratetraps.protocol import SECOND
from ratetraps.search.request import Quota, Request
from ratetraps.subject.rate import Rate


class Outcome(NamedTuple):
    """One request. It is neither admitted nor refused if it failed, or its server died first."""

    request: Request
    started: float
    ended: float
    admitted: bool
    refused: bool
    value: Any = None
    warnings: list[str] = []  # noqa: RUF012
    steps: list[Step] = []  # noqa: RUF012
    fault: Fault | None = None  # of Redis, when the runner recorded the request
    call: int = 0  # the lab's id for it. Ids grow in the order in which requests start
    in_crowd: bool = False  # whether other requests ran at the same time
    was_connected: bool = False  # whether its server had an open connection when it started
    healthy_seconds: float = 0  # that the app takes for a request, while Redis works

    @property
    def who(self) -> str:
        return self.request.who

    @property
    def rate(self) -> Rate:
        return self.request.rate

    @property
    def duration(self) -> float:
        return self.ended - self.started

    @property
    def waited(self) -> float:
        """The seconds that are not the app's own work."""
        return max(0, self.duration - self.healthy_seconds)


class Outage(NamedTuple):
    fault: Fault
    began: float
    ended: float


class Death(NamedTuple):
    request: Request  # during which its server was killed
    time: float


class Size(NamedTuple):
    """How much Redis held at one moment."""

    bytes: int
    requests: int  # that had ended by then


class Stop(NamedTuple):
    """Why a scenario could not go on."""

    kind: Literal["exception", "mistake", "no answer"]
    text: str
    fault: Fault | None  # of Redis, at that time
    outcome: Outcome | None = None


@dataclass
class History:
    outcomes: list[Outcome] = field(default_factory=list)  # in the order in which they ended
    outages: list[Outage] = field(default_factory=list)
    deaths: list[Death] = field(default_factory=list)
    late_timers: set[float] = field(default_factory=set)  # see lab/timers.py
    lost_a_key: list[int] = field(default_factory=list)  # calls whose key the lab expired
    snapshots: list[list[Key]] = field(default_factory=list)  # one for each RecordKeys
    sizes: list[Size] = field(default_factory=list)  # one for each RecordSize
    output: list[str] = field(default_factory=list)  # all that the servers printed or logged
    stop: Stop | None = None
    comparison: "History | None" = None  # of the scenario's comparison, if it has one
    began_at: float = START / SECOND  # the Unix time of 0:00


def by_quota(outcomes: Iterable[Outcome]) -> dict[Quota, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        for quota in outcome.request.quotas:
            groups[quota].append(outcome)
    return groups


def split_at_pauses(outcomes: Iterable[Outcome], seconds: float) -> list[list[Outcome]]:
    groups: list[list[Outcome]] = []
    for outcome in outcomes:
        if not groups or outcome.started - groups[-1][-1].ended >= seconds:
            groups.append([])
        groups[-1].append(outcome)
    return groups


def spent(outcomes: Iterable[Outcome]) -> int:
    return sum(outcome.request.cost for outcome in outcomes if outcome.admitted)
