"""Trap 19's `retry-after`: the wait is also in whole seconds, and is not too long."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab import Call
from ratetraps.promises import basics, retry_after
from ratetraps.promises.common import COMMON_EXAMPLES, COMMON_RULES
from ratetraps.promises.retry_after import ROUND_TRIP, retries, retry
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Pause
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, round_robin
from ratetraps.subject.broken import Broken
from ratetraps.subject.decision import shown
from ratetraps.subject.driver import PendingRequest, ServerDriver


@dataclass(frozen=True)
class CheckRequest(Request):
    """A call of trap 19's `check`."""

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.who, "check", self.user, *self.rate, admits=_first_of_pair)


def _first_of_pair(call: Call) -> bool:
    match call.value:
        case [admitted, _]:
            return bool(admitted)
    raise Broken(f"check() must return a pair, not {shown(call.value)}", at=call.id)


def the_wait_is_not_too_long(history: History) -> Iterator[Finding]:
    for refusal, told, later in retries(history):
        if later.admitted and (waited := later.ended - refusal.started) < told - 1 - ROUND_TRIP:
            template = (
                "Retry-After told {who} to wait for {told:.0f} s, but a request was already "
                "admitted after {after:.6g} s. It must not be more than 1 s too long."
            )
            yield finding(template, later, [refusal], told=told, after=waited)


def the_wait_is_whole_seconds(history: History) -> Iterator[Finding]:
    for refusal in (outcome for outcome in history.outcomes if outcome.refused):
        if type(told := refusal.value[1]) not in (int, float) or told < 0 or told % 1:
            yield finding(
                "Retry-After was {told}. It must be whole seconds.", refusal, told=shown(told)
            )


def refused_together(traffic: Traffic) -> Scenarios:
    """Some limiters charge a request first, and take that back if they refuse it. The charges of
    the other refused requests must not make the wait longer. A wait that is read before the
    decision is out of date, if others spend the quota in between."""
    ana = traffic.request()
    crowd = Crowd(round_robin(ana, 3, 2))
    yield Scenario([drain(ana), Pause(0.3), crowd, retry(ana, early=True), retry(ana)])
    yield Scenario([Crowd(round_robin(ana, ana.rate.limit + 2, 2)), retry(ana)])


PROMISE = replace(
    retry_after.PROMISE,
    goal="A client that waits exactly as long as Retry-After says must be admitted. "
    "Retry-After is in whole seconds, and may be at most one second longer than needed.",
    rules=[
        the_wait_is_whole_seconds,
        retry_after.waiting_is_enough,
        the_wait_is_not_too_long,
        *COMMON_RULES,
    ],
    examples=[*retry_after.PROMISE.examples, *COMMON_EXAMPLES, basics.odd_names, refused_together],
    workload=replace(retry_after.PROMISE.workload, request=CheckRequest()),
)
