"""Generated scenarios for `retry-after`, and the rule that judges them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ratetraps.lab import Call
from ratetraps.promises import Broken, Rate, Request, ServerDriver
from ratetraps.promises.basics import BASICS_SEARCH
from ratetraps.promises.decision import shown
from ratetraps.promises.race import RACE_SEARCH
from ratetraps.promises.rate import DAY, HOUR, WEEK
from ratetraps.promises.retry_after import LATENCY
from ratetraps.promises.search import (
    Ask,
    Event,
    Finding,
    History,
    Pause,
    Requests,
    Runner,
    Scenario,
    Search,
    StartServer,
    Traffic,
)
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.traffic import burst, drain


@dataclass(frozen=True)
class Check(Ask):
    def start(self, driver: ServerDriver) -> Request:
        return driver.request(self.who, "check", self.user, *self.rate, admits=_admits)


def _admits(call: Call) -> bool:
    match call.value:
        case [admitted, _]:
            return bool(admitted)
    raise Broken(f"check() must return a pair, not {shown(call.value)}", at=call.id)


@dataclass(frozen=True)
class WaitAsTold(Event):
    """Wait for the last refusal's Retry-After or, if `early`, for just over a second less."""

    early: bool = False

    def run(self, runner: Runner) -> None:
        for last in runner.history.outcomes[-1:]:
            if last.refused and _is_whole(told := last.value[1]):
                runner.lab.wait(max(0, told - 1 - 2 * LATENCY if self.early else told + LATENCY))


def _is_whole(told: object) -> bool:
    return isinstance(told, int | float) and type(told) is not bool and told >= 0 and told % 1 == 0


def comes_back(ask: Ask) -> list[Event]:
    """Once too early, and once on time."""
    return [WaitAsTold(early=True), Requests(ask), WaitAsTold(), Requests(ask)]


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    rates = [Rate(10, DAY), Rate(3, 2 * WEEK), Rate(7, 13), Rate(1, 1), Rate(9, 2), Rate(6, HOUR)]
    for ask in traffic.asks(*rates, Rate(2, 45), Rate(23, 60)):
        obeys = [drain(ask), WaitAsTold(), Requests(ask)]
        events: list[Event] = [traffic.some_time(ask), *obeys, drain(ask), *comes_back(ask)]
        for _ in range(4):
            events += [*traffic.mixed(ask, 5)[:2], traffic.pause(ask), drain(ask)]
            events += traffic.random.choice([comes_back(ask), obeys])
        yield Scenario(events)
        # Many refusals first, which must not change the wait.
        yield Scenario(
            [burst(ask, 2 * ask.rate.limit + 3), Pause(0.37), drain(ask), *comes_back(ask)]
        )
    ask = traffic.ask(Rate(150, 1))
    yield Scenario([drain(ask), WaitAsTold(), Requests(ask)])

    # A wait of days must be rounded up too, however many digits that takes.
    ask = traffic.ask(Rate(1, WEEK))
    for fraction in (0.7, 0.96):
        yield Scenario([Requests(ask), Pause(fraction), drain(ask), WaitAsTold(), Requests(ask)])
    # With one server, any clock will do. But its own and Redis's must not be mixed.
    ask = traffic.ask(Rate(4, 60))
    for skew in (3.3, -3.3):
        yield Scenario([StartServer(0, skew), drain(ask), *comes_back(ask)])
    # A flood of refusals must not change the wait.
    yield Scenario([burst(ask, 320), WaitAsTold(early=True), Requests(ask)], extra=True)


def the_wait_is_right(history: History) -> Iterator[Finding]:
    for quota, outcomes in by_quota(history.outcomes).items():
        for refusal in (outcome for outcome in outcomes if outcome.refused):
            if not _is_whole(told := refusal.value[1]):
                yield Finding(f"Retry-After must be whole seconds, not {shown(told)}", refusal)
                return
        for refusal, retry in pairwise(outcomes):
            if not refusal.refused:
                continue
            told, waited = refusal.value[1], retry.started - refusal.ended
            what = f"at {quota.rate}, {quota.owner} is told {told} s"
            if retry.refused and waited >= told + LATENCY / 2:
                yield Finding(f"{what} and waits, but is refused, where she must get in", retry)
            if retry.admitted and retry.ended - refusal.started < told - 1 - LATENCY:
                yield Finding(
                    f"{what}, but gets in after {waited:.6g} s, where a second too much is allowed",
                    retry,
                )


SEARCHES = [
    Search(scenarios, [the_wait_is_right], template=Check()),
    replace(BASICS_SEARCH, template=Check()),
    replace(RACE_SEARCH, template=Check()),
]
