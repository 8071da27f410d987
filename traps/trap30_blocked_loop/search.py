"""What this trap adds to `stall`: a queue that is short enough to show whole, and one that fits
the deadline only because its timeout is tiny."""

from collections.abc import Iterator
from dataclasses import dataclass

from ratetraps.lab import Fault
from ratetraps.promises.outage import answers_in_time
from ratetraps.promises.rate import HOUR, TEN_A_MINUTE, Rate
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Event,
    Finding,
    History,
    Requests,
    Runner,
    Scenario,
    Search,
    Traffic,
)
from ratetraps.promises.search.events import SetFault
from ratetraps.promises.search.rules import MILLISECOND
from ratetraps.promises.search.scenario import NEW_USER

MAX_SLOWDOWN = 20


@dataclass(frozen=True)
class Together(Event):
    """A small crowd, with every request in the timeline."""

    ask: Ask
    count: int

    def run(self, runner: Runner) -> None:
        runner.lab.trace.note(f"{self.count} requests reach one process at once")
        with runner.lab.at_once():
            started = [runner.start(self.ask) for _ in range(self.count)]
        for ask, request in filter(None, started):
            runner.record(ask, request)


def a_few_at_once(traffic: Traffic) -> Iterator[Scenario]:
    ask = traffic.ask(TEN_A_MINUTE)
    yield Scenario([Together(ask, 6)], [Requests(ask), SetFault(Fault.STALLED)])


def alone_and_in_a_crowd(traffic: Traffic) -> Iterator[Scenario]:
    """Each has a server of its own, so that neither learns of the stall from the other."""
    alone, crowded = (traffic.ask(Rate(4, HOUR), NEW_USER, server) for server in (0, 1))
    set_up = [Requests(alone, 2, servers=2), SetFault(Fault.STALLED), Requests(alone)]
    yield Scenario([Crowd([crowded] * 50)], set_up)


def requests_wait_side_by_side(history: History) -> Iterator[Finding]:
    alone, *crowd = (outcome for outcome in history.outcomes if outcome.fault)
    usual = alone.ended - alone.started
    for outcome in crowd:
        if (waited := outcome.ended - outcome.started) > MAX_SLOWDOWN * max(usual, MILLISECOND):
            yield Finding(
                f"while Redis stops answering, requests queue: one waits {waited:.3g} s in a crowd "
                f"and {usual:.3g} s alone, where {MAX_SLOWDOWN} times as long is allowed",
                outcome,
            )


SEARCHES = [
    Search(a_few_at_once, [answers_in_time], if_unanswered="broken"),
    Search(alone_and_in_a_crowd, [requests_wait_side_by_side], if_unanswered="broken"),
]
