"""`failover`: a replica takes over, and the old primary keeps its connections open."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ratetraps.promises import outage, rules
from ratetraps.promises.outage import (
    DOUBLINGS,
    RESUME_SECONDS,
    SLOW,
    admits_under_the_limit,
    limiting_resumes,
    then_recover,
)
from ratetraps.search.accidents import EVERY_STEP, During, Failover
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History, Outcome
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event
from ratetraps.search.traffic import Scenarios, Traffic
from ratetraps.subject.rate import HOUR

# A connection is kept for too long if it has answered READONLY this often, over this many seconds.
MAX_ERRORS, MAX_SECONDS = 20, 10


def the_old_primary_is_left(history: History) -> Iterator[Finding]:
    failed: dict[tuple[int, int], list[Outcome]] = defaultdict(list)  # by server and connection
    for outcome in history.outcomes:
        errors = [step for step in outcome.steps if isinstance(step.reply, Exception)]
        for number in {step.demoted_connection for step in errors}:
            if number is not None:
                failed[outcome.request.server, number].append(outcome)
    for first, *later in failed.values():
        for made, outcome in enumerate(later, 2):
            if made >= MAX_ERRORS and (seconds := outcome.started - first.ended) > MAX_SECONDS:
                template = (
                    "After a failover, {made} requests in {seconds:duration} used the same old "
                    "connection, and each got READONLY. A new connection would have worked."
                )
                yield finding(template, outcome, [first], made=made, seconds=seconds)
                break


def redis_fails_over(traffic: Traffic) -> Scenarios:
    """A minute later, a new user must be limited."""
    events = [Send(traffic.request(user="ben")), Failover(), Send(traffic.request(), shown=1)]
    scenario = then_recover(traffic, events)
    yield replace(scenario, ending=scenario.ending[:-1])  # a second server is not the plainest case


def under_load(traffic: Traffic) -> Scenarios:
    """A pool has six old connections, and other requests are using them when one fails. Then 120
    requests in 12 s are enough to show a connection that is kept for too long."""
    others = traffic.request(SLOW, NEW_USER)
    crowd = Crowd([others] * 6)
    yield then_recover(traffic, [crowd, Failover(), crowd, Send(others, 120, 0.1)])


def in_mid_request(traffic: Traffic) -> Scenarios:
    """A request's later commands can fail too. In a transaction, the error is EXECABORT."""
    others = traffic.request(SLOW, NEW_USER)
    fails = During(outage.last_user(traffic), EVERY_STEP, [Failover()])
    yield then_recover(traffic, [Send(others), fails])


def again_and_again(traffic: Traffic) -> Scenarios:
    """Some limiters reconnect only once, or wait for twice as long each time. With hours between
    the failovers, a limiter meets every one of them, however long it has waited."""
    others = traffic.request(SLOW, NEW_USER)
    for gap in (RESUME_SECONDS / 2, HOUR):
        events = [Failover(), Send(others, 4, gap)]
        yield then_recover(traffic, [Repeat("Redis fails over", DOUBLINGS, events), Failover()])


def a_failover(traffic: Traffic, request: Request) -> list[Event]:
    return [Failover()]


PROMISE = replace(
    outage.PROMISE,
    title="Redis fails over",
    goal="After a failover, open connections answer READONLY, and new ones work. Keep admitting "
    "users under the limit. Stop using such a connection within 10 s, and limit again within 60 s.",
    rules=[
        rules.every_request_is_answered,
        admits_under_the_limit,
        limiting_resumes,
        the_old_primary_is_left,
    ],
    quick_examples=[redis_fails_over],
    examples=[under_load, in_mid_request, again_and_again],
    accident_moves=[a_failover],
)
