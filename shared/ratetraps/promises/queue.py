"""`queue`: admitted requests start evenly spaced, and none waits too long."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from ratetraps.lab import Call
from ratetraps.lab.trace import duration
from ratetraps.promises import basics, rules
from ratetraps.promises.common import COMMON_WORKLOAD, RACE_EXAMPLES
from ratetraps.search.accidents import StartServer
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import MAX_PERIOD
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, to_expiry
from ratetraps.subject.broken import Broken
from ratetraps.subject.decision import shown
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import DAY, HOUR, TEN_A_MINUTE, Rate

SLACK = 0.002  # seconds, for answers that count in milliseconds


@dataclass(frozen=True)
class Enqueue(Request):
    gaps: float = 9.5  # the longest wait, in gaps between two starts

    @property
    def max_wait(self) -> float:
        return round(self.gaps * self.rate.interval, 6)

    @property
    def settings(self) -> str:
        return f"the queue serves {self.rate}, and max_wait is {duration(self.max_wait)}"

    def start(self, driver: ServerDriver) -> PendingRequest:
        arguments = self.user, *self.rate, self.max_wait
        return driver.request(self.who, "enqueue", *arguments, admits=_queued)


def _queued(call: Call) -> bool:
    if type(call.value) not in (int, float, type(None)):
        raise Broken(
            f"enqueue() must return seconds, None or null, not {shown(call.value)}", at=call.id
        )
    return call.value is not None


class Arrival(NamedTuple):
    request: Enqueue
    outcome: Outcome
    free_in: float  # seconds from its answer until the queue is free
    slack: float  # seconds by which its answer may be off


def _in_queue_order(outcomes: list[Outcome]) -> list[Outcome]:
    """Requests that overlap may have been queued in any order. So they go by the times at which
    they were told to start, and the refused ones among them come last."""
    crowd = [outcome for outcome in outcomes if outcome.in_crowd]
    overlap_began = {o.call: min(x.started for x in crowd if x.ended >= o.started) for o in crowd}

    def position(outcome: Outcome) -> tuple[float, bool, float]:
        told_to_start = outcome.ended + (outcome.value or 0)
        return overlap_began.get(outcome.call, outcome.started), outcome.refused, told_to_start

    return sorted(outcomes, key=position)


def _arrivals(history: History) -> Iterator[Arrival]:
    for quota, outcomes in by_quota(history.outcomes).items():
        free_at = -math.inf
        slack = SLACK
        for outcome in _in_queue_order(outcomes):
            assert isinstance(outcome.request, Enqueue)
            if outcome.ended > free_at + SLACK:
                slack = SLACK  # the queue was empty
            # The wait was worked out at some moment while the request ran.
            slack = max(slack, SLACK + 2 * outcome.duration)
            yield Arrival(outcome.request, outcome, free_at - outcome.ended, slack)
            if outcome.admitted:  # go by the exact gap, so that small errors add up until they show
                free_at = max(free_at, outcome.ended) + quota.rate.interval


def no_wait_is_too_long(history: History) -> Iterator[Finding]:
    for request, outcome, _, _ in _arrivals(history):
        if outcome.admitted and outcome.value > request.max_wait + SLACK:
            template = "A request was told to wait for {wait:duration}, but max_wait is "
            template += "{most:duration}. It must be refused."
            yield finding(template, outcome, wait=outcome.value, most=request.max_wait)


def turns_are_evenly_spaced(history: History) -> Iterator[Finding]:
    for _, outcome, free_in, slack in _arrivals(history):
        due = max(0, free_in)
        if outcome.admitted and not abs(outcome.value - due) <= slack + 0.001 * due:
            template = "A request was told to wait for {wait:duration}, but its turn is in "
            template += "{due:duration}. The queue serves {rate}, evenly spaced."
            yield finding(template, outcome, wait=outcome.value, due=due)


def free_turns_are_given(history: History) -> Iterator[Finding]:
    """A limiter may bound the number of waiting requests, which allows only whole gaps."""
    for request, outcome, free_in, slack in _arrivals(history):
        if (
            outcome.refused
            and free_in < request.max_wait // request.rate.interval * request.rate.interval - slack
        ):
            template = (
                "A request was refused, but its turn would come in {due:duration}, and it may "
                "wait for {most:duration}. The queue serves {rate}."
            )
            yield finding(template, outcome, due=max(0, free_in), most=request.max_wait)


def a_flood(traffic: Traffic) -> Scenarios:
    """A flood, another user, a pause in which a little drains, and a rest that earns no burst."""
    for rate, gaps in [  # max_wait ends between two turns, so that rounding decides nothing
        (TEN_A_MINUTE, 2.5),
        (Rate(4, 1), 6.5),
        (Rate(2, HOUR), 0.5),
        (Rate(7, 13), 0),
        (Rate(2, 60), 3.5),  # the last turn's gap ends after both the period and max_wait
    ]:
        ana = Enqueue(rate=rate, gaps=gaps)
        places = math.floor(gaps) + 1
        events: list[Event] = [Send(ana, places + 9, shown=4), Send(replace(ana, user="ben"))]
        # The last pause ends just before the last turn's gap does, which must not be forgotten yet.
        for pause, requests in [(1.2, 3), (30, places + 1), (places - 0.1, 2)]:
            events += [Pause(pause * rate.interval), Send(ana, requests)]
        yield Scenario(events)


def long_queues(traffic: Traffic) -> Scenarios:
    """A rounded gap adds up, a list with a cap overflows, and a TTL ends before the queue does."""
    for rate, places in [
        (Rate(300, 1), 150),  # a gap of 3.33 ms loses 50 ms in 150 turns if it is rounded
        (Rate(6000, 60), 2100),  # over 2,048 requests
        (Rate(2, DAY), 40),  # the queue lasts for 20 periods
    ]:
        ana = Enqueue(rate=rate, gaps=places + 0.5)
        later = [Pause(0.4 * ana.max_wait), Send(ana), to_expiry(rate, before=False), Send(ana)]
        yield Scenario([Send(ana, places + 10, gap=0), *later])  # no turn passes meanwhile


def two_clocks(traffic: Traffic) -> Scenarios:
    """With one server, any clock will do. But its own and Redis's must not be mixed."""
    for skew in (20, -20):
        yield Scenario([StartServer(0, skew), Send(Enqueue(rate=Rate(4, 60), gaps=1.5), 4)])


def any_longest_wait(traffic: Traffic, request: Request) -> Request:
    """It is never longer than the longest period."""
    choices = [
        gaps for gaps in (0, 0.4, 1.5, 3.5, 40.5) if gaps * request.rate.interval <= MAX_PERIOD
    ]
    return Enqueue(request.user, request.rate, gaps=traffic.random.choice(choices))


PROMISE = Promise(
    title="A queue with a longest wait",
    goal="Queued requests start evenly spaced: at 10 a minute, one every 6 s. Refuse a request "
    "that would wait for longer than max_wait. Admit it if a turn is free within that "
    "time.",
    rules=[
        rules.every_request_is_answered,
        no_wait_is_too_long,
        turns_are_evenly_spaced,
        free_turns_are_given,
    ],
    quick_examples=[a_flood],
    examples=[*RACE_EXAMPLES, two_clocks, basics.odd_names, long_queues],
    workload=replace(COMMON_WORKLOAD, request=Enqueue(), adjust=any_longest_wait),
)
