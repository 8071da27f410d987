"""`queue`: admitted requests start evenly spaced, and none waits too long."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab import Call
from ratetraps.promises import rules
from ratetraps.search.accidents import StartServer, UnrelatedKeys
from ratetraps.search.ask import Ask
from ratetraps.search.crowd import Crowd, Together
from ratetraps.search.events import Pause, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, any_rate
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, burst, spread, to_expiry
from ratetraps.subject.broken import Broken
from ratetraps.subject.decision import shown
from ratetraps.subject.driver import Request, ServerDriver
from ratetraps.subject.rate import HOUR, TEN_A_MINUTE, Rate

SLACK = 0.002  # seconds, for answers that count in milliseconds


@dataclass(frozen=True)
class Enqueue(Ask):
    max_wait: float = 0

    @property
    def settings(self) -> str:
        return f"the queue serves {self.rate}, and a wait is at most {self.max_wait:g} s"

    def start(self, driver: ServerDriver) -> Request:
        arguments = self.user, *self.rate, self.max_wait
        return driver.request(self.who, "enqueue", *arguments, admits=_queued)


def _queued(call: Call) -> bool:
    if type(call.value) not in (int, float, type(None)):
        raise Broken(
            f"enqueue() must return seconds, None or null, not {shown(call.value)}", at=call.id
        )
    return call.value is not None


def enqueue(rate: Rate, gaps: float, user: str = "ana") -> Enqueue:
    return Enqueue(user, rate, max_wait=round(gaps * rate.interval, 6) or 0)


def _turns(history: History) -> Iterator[tuple[Enqueue, Outcome, float, float]]:
    """Each request, the seconds until the queue is free, and how far off its answer may be."""
    for quota, outcomes in by_quota(history.outcomes).items():
        # A crowd is queued in the order of its turns, and refused once the queue is full.
        outcomes.sort(key=lambda o: (o.started, o.refused, o.ended + (o.value or 0)))
        free_at, slack = -math.inf, SLACK
        for outcome in outcomes:
            assert isinstance(outcome.ask, Enqueue)
            if outcome.ended > free_at + SLACK:
                slack = SLACK  # the queue was empty
            # The turn was worked out at some moment while the request ran.
            slack = max(slack, SLACK + 2 * outcome.duration)
            yield outcome.ask, outcome, free_at - outcome.ended, slack
            if outcome.admitted:  # go by the exact gap, so that small errors add up until they show
                free_at = max(free_at, outcome.ended) + quota.rate.interval


def no_wait_is_too_long(history: History) -> Iterator[Finding]:
    for ask, outcome, _, _ in _turns(history):
        if outcome.admitted and outcome.value > ask.max_wait + SLACK:
            template = "a request is queued for {wait:.4g} s, and clients give up at {most:g}"
            yield finding(template, outcome, wait=outcome.value, most=ask.max_wait)


def turns_are_evenly_spaced(history: History) -> Iterator[Finding]:
    for _, outcome, free_in, slack in _turns(history):
        due = max(0, free_in)
        if outcome.admitted and not abs(outcome.value - due) <= slack + 0.001 * due:
            template = "at {rate}, a request is told {wait:.4g} s, where its turn is in {due:.4g} s"
            yield finding(template, outcome, wait=outcome.value, due=due)


def free_turns_are_given(history: History) -> Iterator[Finding]:
    """A limiter may bound the number of waiting requests, which allows only whole gaps."""
    for ask, outcome, free_in, slack in _turns(history):
        if (
            outcome.refused
            and free_in < ask.max_wait // ask.rate.interval * ask.rate.interval - slack
        ):
            template = (
                "at {rate}, a request is refused that would wait {due:.4g} s of {most:g} allowed"
            )
            yield finding(template, outcome, due=max(0, free_in), most=ask.max_wait)


def a_flood(traffic: Traffic) -> Scenarios:
    """A flood, another user, a pause in which a little drains, and a rest that earns no burst."""
    for rate, gaps in [
        (TEN_A_MINUTE, 2.5),
        (Rate(4, 1), 6.5),
        (Rate(2, HOUR), 0.5),
        (Rate(7, 13), 0),
    ]:
        ask, places = enqueue(rate, gaps), math.floor(gaps) + 1
        events: list[Event] = [
            Requests(ask, places + 9, shown=4),
            Requests(replace(ask, user="ben")),
        ]
        # The last pause ends just before the last turn's gap does, which must not be forgotten yet.
        for pause, requests in [(1.2, 3), (30, places + 1), (places - 0.1, 2)]:
            events += [Pause(pause * rate.interval), Requests(ask, requests)]
        yield Scenario(events)


def two_at_once(traffic: Traffic) -> Scenarios:
    """Two servers meet an empty queue, which has room for both or for one."""
    for ask in (enqueue(TEN_A_MINUTE, 2.5), enqueue(Rate(2, HOUR), 0.5)):
        yield Scenario([Requests(replace(ask, user="ben")), Together([ask, ask.on(1)])])


def long_queues(traffic: Traffic) -> Scenarios:
    """A queue of many periods, one in which rounding each gap adds up, and one of over 2,048."""
    for rate, places in [(Rate(1, 2), 40), (Rate(300, 1), 150), (Rate(6000, 60), 2100)]:
        ask = enqueue(rate, places + 0.5)
        later = [
            Pause(0.4 * ask.max_wait),
            Requests(ask),
            to_expiry(rate, before=False),
            Requests(ask),
        ]
        yield Scenario([Requests(ask, places + 10), *later])


def other_users_and_clocks(traffic: Traffic) -> Scenarios:
    """Polling, odd names, other settings and other keys change nothing. Any one clock will do, but
    the server's and Redis's must not be mixed."""
    ask = enqueue(Rate(4, 60), 1.5)
    yield Scenario([Requests(ask, 60, 1)])
    yield Scenario([burst(replace(ask, user=name), 2) for pair in ODD_NAMES for name in pair])
    yield Scenario([burst(ask, 2), burst(enqueue(Rate(9, 2), 2.5, "ben"), 4), burst(ask, 2)])
    for circumstance in (UnrelatedKeys(), StartServer(0, 20), StartServer(0, -20)):
        yield Scenario([circumstance, burst(ask, 4)])


def crowds(traffic: Traffic) -> Scenarios:
    """More requests than places on forked workers, places for all, and several users."""
    ask, roomy = enqueue(Rate(1, HOUR), 9.5), enqueue(Rate(1, HOUR), 49.5)
    yield Scenario([*(StartServer(n, forked=True) for n in range(3)), Crowd(spread(ask, 24, 3))])
    yield Scenario(
        [Crowd([roomy, *[roomy.on(1)] * 39], "one loses every conflict"), Requests(roomy)]
    )
    users = [replace(ask, user=f"user{number}") for number in range(3)]
    yield Scenario([Crowd(users * 4), *map(Requests, users)])


def any_queue(traffic: Traffic, size: int) -> Ask:
    return enqueue(any_rate(traffic, 3 * size).rate, traffic.random.choice([0, 0.4, 1.5, 3.5]))


def a_few_requests(traffic: Traffic, ask: Ask) -> list[Event]:
    pauses = [Pause(gaps * ask.rate.interval) for gaps in (0.3, 0.9, 1.1, 2.6, 9)]
    pause = traffic.random.choice([*pauses, to_expiry(ask.rate, before=False)])
    return [pause, Requests(ask, traffic.random.randint(1, 6), servers=2)]


QUEUE = Promise(
    goal="Admitted requests start evenly spaced, and none waits longer than max_wait. None is "
    "refused while the queue has room for a whole turn.",
    summary="evenly spaced, and refused past the bound",
    rules=[
        rules.every_request_is_answered,
        no_wait_is_too_long,
        turns_are_evenly_spaced,
        free_turns_are_given,
    ],
    teaching=[a_flood],
    examples=[two_at_once, other_users_and_clocks, crowds, long_queues],
    workload=Workload(settings=any_queue, moves=[a_few_requests]),
)
