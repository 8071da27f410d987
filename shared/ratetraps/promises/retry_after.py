"""`retry-after`: a client that waits as long as it was told to is admitted.

An audit asks only for that. Trap 19 asks for more, in exact_retry_after.py.
"""

import math
from collections.abc import Iterator
from itertools import pairwise, product

from ratetraps.promises.rules import MILLISECOND
from ratetraps.search.accidents import StartServer
from ratetraps.search.events import Pause, Retry, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, a_burst, any_pause
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, spend_all_but
from ratetraps.subject.decision import retry_after
from ratetraps.subject.rate import HOUR, TEN_A_MINUTE, Rate

ROUND_TRIP = 0.003  # seconds. No client comes back in the very same millisecond


def told_to_wait(outcome: Outcome, history: History) -> float | None:
    return retry_after(outcome.value, history.began_at + outcome.ended) if outcome.refused else None


def retry(request: Request, *, early: bool = False) -> Retry:
    """The client waits for Retry-After. An `early` one waits for just over a second less."""
    return Retry(request, told_to_wait, early_by=1 + 2 * ROUND_TRIP if early else -ROUND_TRIP)


def retries(history: History) -> Iterator[tuple[Outcome, float, Outcome]]:
    """Each refusal, the wait that it told, and the user's next request. A refusal is left out if
    time passed while it ran, and another request was admitted meanwhile. That request may have
    taken a new token, and so changed the wait."""
    for outcomes in by_quota(history.outcomes).values():
        admitted_at = -math.inf
        for outcome, later in pairwise(outcomes):
            if outcome.admitted:
                admitted_at = outcome.ended
            told = told_to_wait(outcome, history)
            overtaken = admitted_at >= outcome.started and outcome.duration > MILLISECOND
            if told is not None and not overtaken and not later.in_crowd:
                yield outcome, told, later


def waiting_is_enough(history: History) -> Iterator[Finding]:
    for refusal, told, later in retries(history):
        if later.refused and (waited := later.started - refusal.ended) >= told + ROUND_TRIP / 2:
            template = (
                "Retry-After told {who} to wait for {told:g} s. After {after:.3f} s, {who} was "
                "refused again. A client that waits as long as it is told to must be admitted."
            )
            yield finding(template, later, [refusal], told=told, after=waited)


def fractions_of_a_second(traffic: Traffic) -> Scenarios:
    """A wait that is rounded the wrong way shows only at some fractions of a second."""
    for ana in traffic.requests(TEN_A_MINUTE, Rate(3, 1), Rate(1, 10), Rate(7, 60), Rate(2, HOUR)):
        # The quota is spent `start` seconds after a whole second, and refused `pause` after that.
        for (start, pause), early in product([(0, 0.3), (0.4, 0.7), (0.1, 0.97)], (False, True)):
            refusal = [Pause(start), spend_all_but(ana, 0), Pause(pause), Send(ana, shown=1)]
            yield Scenario([*refusal, retry(ana, early=early)])


def many_refusals(traffic: Traffic) -> Scenarios:
    """Refusals must not change the wait, whether they are a few or over 300."""
    for usual, requests in [(Rate(7, 13), 17), (Rate(4, 60), 320)]:
        ana = traffic.request(usual)
        yield Scenario(
            [Send(ana, requests), Pause(0.37), drain(ana), retry(ana, early=True), retry(ana)]
        )


def two_clocks(traffic: Traffic) -> Scenarios:
    """With one server, any clock will do. But its own and Redis's must not be mixed."""
    ana = traffic.request(Rate(4, 60))
    for skew in (3.3, -3.3):  # seconds. It is well over the one second that a wait may be off
        yield Scenario([StartServer(0, skew), drain(ana), retry(ana, early=True), retry(ana)])


def an_earlier_user(traffic: Traffic) -> Scenarios:
    """Users may share a log. Ana's wait must not come from ben's request, which is older."""
    ana, ben = traffic.request(), traffic.request(user="ben")
    yield Scenario([Send(ben), traffic.some_time(ana), drain(ana), retry(ana)])


def a_retry(traffic: Traffic, request: Request) -> list[Event]:
    early = [retry(request, early=True)] * traffic.random.randrange(2)
    fraction = [Pause(traffic.random.random()), Send(request)]
    return [any_pause(traffic, request), drain(request), *fraction, *early, retry(request)]


PROMISE = Promise(
    title="Retry-After is correct",
    goal="A client that waits as long as Retry-After says must be admitted.",
    rules=[waiting_is_enough],
    quick_examples=[fractions_of_a_second],
    examples=[many_refusals, two_clocks, an_earlier_user],
    workload=Workload(moves=[a_burst, a_retry, a_retry], second_user=True),
)
