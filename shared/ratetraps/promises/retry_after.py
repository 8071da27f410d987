"""`retry-after`: a client that waits as long as it was told to is admitted.

The audit asks only for that. Trap 19 also asks for whole seconds, and for a wait that is not
too long.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise, product

from ratetraps.lab import Call
from ratetraps.promises import basics
from ratetraps.promises.essentials import ESSENTIAL_EXAMPLES, ESSENTIAL_RULES
from ratetraps.search.accidents import StartServer
from ratetraps.search.ask import Ask
from ratetraps.search.events import Pause, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, a_burst, any_pause
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, burst, drain, leave
from ratetraps.subject.broken import Broken
from ratetraps.subject.decision import retry_after, shown
from ratetraps.subject.driver import Request, ServerDriver
from ratetraps.subject.rate import HOUR, TEN_A_MINUTE, Rate

ROUND_TRIP = 0.003  # seconds. No client comes back in the very same millisecond


def told_to_wait(outcome: Outcome, history: History) -> float | None:
    return retry_after(outcome.value, history.began_at + outcome.ended) if outcome.refused else None


@dataclass(frozen=True)
class Retry(Event):
    """If the last request was refused with a Retry-After, wait so long and ask again. With `early`,
    wait for just over a second less."""

    ask: Ask
    early: bool = False
    requests = 1

    def run(self, runner: Runner) -> None:
        for last in runner.history.outcomes[-1:]:
            if (told := told_to_wait(last, runner.history)) is not None:
                runner.lab.wait(
                    max(0, told - 1 - 2 * ROUND_TRIP if self.early else told + ROUND_TRIP)
                )
                Requests(self.ask, shown=1).run(runner)


@dataclass(frozen=True)
class CheckAsk(Ask):
    """A call of trap 19's `check`."""

    def start(self, driver: ServerDriver) -> Request:
        return driver.request(self.who, "check", self.user, *self.rate, admits=_first_of_pair)


def _first_of_pair(call: Call) -> bool:
    match call.value:
        case [admitted, _]:
            return bool(admitted)
    raise Broken(f"check() must return a pair, not {shown(call.value)}", at=call.id)


def _retries(history: History) -> Iterator[tuple[Outcome, float, Outcome]]:
    """Each refusal, the wait that it told, and the user's next request."""
    for outcomes in by_quota(history.outcomes).values():
        for refusal, retry in pairwise(outcomes):
            told = told_to_wait(refusal, history)
            if told is not None and not refusal.in_crowd and not retry.in_crowd:
                yield refusal, told, retry


def waiting_is_enough(history: History) -> Iterator[Finding]:
    for refusal, told, retry in _retries(history):
        if retry.refused and (waited := retry.started - refusal.ended) >= told + ROUND_TRIP / 2:
            template = (
                "Retry-After told {who} to wait for {told:g} s. After {after:.3f} s, {who} was "
                "refused again. A client that waits as long as it is told to must be admitted."
            )
            yield finding(template, retry, [refusal], told=told, after=waited)


def the_wait_is_not_too_long(history: History) -> Iterator[Finding]:
    for refusal, told, retry in _retries(history):
        if retry.admitted and (waited := retry.ended - refusal.started) < told - 1 - ROUND_TRIP:
            template = (
                "Retry-After told {who} to wait for {told:.0f} s, but a request was already "
                "admitted after {after:.6g} s. Retry-After may be at most one second too long."
            )
            yield finding(template, retry, [refusal], told=told, after=waited)


def the_wait_is_whole_seconds(history: History) -> Iterator[Finding]:
    for refusal in (outcome for outcome in history.outcomes if outcome.refused):
        if type(told := refusal.value[1]) not in (int, float) or told < 0 or told % 1:
            yield finding(
                "Retry-After was {told}. It must be whole seconds.", refusal, told=shown(told)
            )


def fractions_of_a_second(traffic: Traffic) -> Scenarios:
    """A wait that is rounded the wrong way shows only at some fractions of a second."""
    for ask in traffic.asks(TEN_A_MINUTE, Rate(3, 1), Rate(1, 10), Rate(7, 60), Rate(2, HOUR)):
        for (start, pause), early in product([(0, 0.3), (0.4, 0.7), (0.1, 0.97)], (False, True)):
            refusal = [Pause(start), leave(ask, 0), Pause(pause), Requests(ask, shown=1)]
            yield Scenario([*refusal, Retry(ask, early)])


def many_refusals(traffic: Traffic) -> Scenarios:
    """Refusals must not change the wait, whether they are a few or over 300."""
    for usual, requests in [(Rate(7, 13), 17), (Rate(4, 60), 320)]:
        ask = traffic.ask(usual)
        yield Scenario(
            [burst(ask, requests), Pause(0.37), drain(ask), Retry(ask, True), Retry(ask)]
        )


def two_clocks(traffic: Traffic) -> Scenarios:
    """With one server, any clock will do. But its own and Redis's must not be mixed."""
    ask = traffic.ask(Rate(4, 60))
    for skew in (3.3, -3.3):
        yield Scenario([StartServer(0, skew), drain(ask), Retry(ask, early=True), Retry(ask)])


def a_retry(traffic: Traffic, ask: Ask) -> list[Event]:
    early = [Retry(ask, early=True)] * traffic.random.randrange(2)
    fraction = [Pause(traffic.random.random()), Requests(ask)]
    return [any_pause(traffic, ask), drain(ask), *fraction, *early, Retry(ask)]


RETRY_AFTER = Promise(
    title="Retry-After is correct",
    goal="A client that waits as long as Retry-After says must be admitted.",
    rules=[waiting_is_enough],
    teaching=[fractions_of_a_second],
    examples=[many_refusals, two_clocks],
    workload=Workload(moves=[a_burst, a_retry, a_retry], second_user=True),
)
EXACT_RETRY_AFTER = replace(
    RETRY_AFTER,
    goal="A client that waits exactly as long as Retry-After says must be admitted. "
    "Retry-After is in whole seconds, and may be at most one second longer than needed.",
    rules=[
        the_wait_is_whole_seconds,
        waiting_is_enough,
        the_wait_is_not_too_long,
        *ESSENTIAL_RULES,
    ],
    examples=[*RETRY_AFTER.examples, *ESSENTIAL_EXAMPLES, basics.odd_names],
    workload=replace(RETRY_AFTER.workload, request=CheckAsk()),
)
