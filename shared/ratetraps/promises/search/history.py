"""What happened in a scenario. Times are seconds since it began."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ratetraps.lab import Fault, Key
from ratetraps.lab.redis.proxy import Step
from ratetraps.lab.trace import Allowance
from ratetraps.promises.search.scenario import Ask, Quota


class Outcome(NamedTuple):
    """One request. It is neither admitted nor refused if its server died first."""

    ask: Ask
    started: float
    ended: float
    admitted: bool
    refused: bool
    value: Any = None
    warnings: list[str] = []  # noqa: RUF012
    steps: list[Step] = []  # noqa: RUF012
    fault: Fault | None = None  # of Redis, when the request ended
    call: int = 0  # the lab's id for it


class Outage(NamedTuple):
    fault: Fault
    began: float
    ended: float


@dataclass
class History:
    outcomes: list[Outcome] = field(default_factory=list)  # in the order in which they ended
    outages: list[Outage] = field(default_factory=list)
    crashes: dict[int, float] = field(default_factory=dict)  # when each server last died
    looks: list[list[Key]] = field(default_factory=list)  # the keys in Redis, at each Look
    output: list[str] = field(default_factory=list)  # all that the servers printed or logged

    def has_died(self, outcome: Outcome) -> bool:
        """Whether the server that handled a request has crashed since."""
        return self.crashes.get(outcome.ask.server, -1) >= outcome.started


class Finding(NamedTuple):
    """How a history breaks a rule: what happened, beside what was allowed."""

    detail: str
    outcome: Outcome | None = None  # the request at which it went wrong
    allowance: Allowance | None = None  # if it is about a count


Rule = Callable[[History], Iterable[Finding]]


def by_quota(outcomes: Iterable[Outcome]) -> dict[Quota, list[Outcome]]:
    groups = defaultdict(list)
    for outcome in outcomes:
        for quota in outcome.ask.quotas:
            groups[quota].append(outcome)
    return groups
