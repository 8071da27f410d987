"""`stall`: Redis is silent. It has the rules of `outage`, and one more."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.promises import outage, rules
from ratetraps.promises.outage import SLOW, onsets, then_recover
from ratetraps.search.accidents import SetFault, StartServer
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Repeat, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.rate import DAY, HOUR, Rate

MAX_SLOWDOWN = 20


def requests_wait_side_by_side(history: History) -> Iterator[Finding]:
    """With a tiny timeout, a queue may still fit the deadline. The comparison has one request."""
    if not history.comparison:
        return
    alone = history.comparison.outcomes[-1].duration
    for outcome in history.outcomes:
        if outcome.duration > MAX_SLOWDOWN * max(alone, rules.MILLISECOND):
            template = (
                "Redis hung, and requests waited for each other. One took {waited:duration} "
                "when 50 arrived together, but takes {alone:duration} alone. It may take at "
                "most {most} times as long."
            )
            yield finding(
                template, outcome, waited=outcome.duration, alone=alone, most=MAX_SLOWDOWN
            )


def redis_is_silent(traffic: Traffic) -> Scenarios:
    """One request, and then six in one process, which must not wait for each other."""
    yield from onsets(traffic, Fault.STALLED)
    ana = traffic.request()
    yield Scenario([Send(ana), SetFault(Fault.STALLED), Crowd([ana] * min(ana.rate.limit - 1, 6))])


def crowds(traffic: Traffic) -> Scenarios:
    """50 requests exhaust a pool. A server that has made no request yet has to connect first.
    50 timeouts at once must not make the pause before the next try 50 times as long."""
    many, others = traffic.request(Rate(50, HOUR)), traffic.request(SLOW, NEW_USER)
    both = [Crowd([many] * min(many.rate.limit - 1, 20)), Crowd([others] * 50)]
    yield Scenario([Send(many), SetFault(Fault.STALLED), *both])
    yield Scenario([SetFault(Fault.UNREACHABLE), Send(others, 2), *both], [StartServer(0)])
    set_up = [Send(others), SetFault(Fault.STALLED)]
    yield Scenario([Crowd([others] * 50)], set_up, comparison=[*set_up, Send(others)])
    yield then_recover(traffic, [*set_up, Crowd([outage.last_user(traffic), *[others] * 49])])


def rare_paths(traffic: Traffic) -> Scenarios:
    """Other code may run in an old process, late in a stall, for a user who was refused, or with a
    client that was built again after an error."""
    ana, others = traffic.request(SLOW), traffic.request(SLOW, NEW_USER)
    stall = SetFault(Fault.STALLED)
    yield Scenario([Send(others, 3, DAY), stall, Send(others, 2)])
    yield Scenario([Send(others), stall, Send(others, 12, 10), Crowd([others] * 20)])
    yield Scenario([drain(ana), stall, Crowd([ana] * 20)])
    yield outage.during_a_refusal(traffic, Fault.STALLED)
    error = [SetFault(Fault.READONLY), Send(others), SetFault(None), Send(others, 2, 60)]
    yield Scenario([Send(others), *error, stall, Send(others)])


def many_timeouts(traffic: Traffic) -> Scenarios:
    """Each timeout may leak a place in a pool of up to 1,024."""
    others = traffic.request(SLOW, NEW_USER)
    # A client such as ioredis resends all that got no reply, and the lab holds only so many at
    # once. So Redis comes back for a moment after each 150.
    stall = [SetFault(Fault.STALLED), Send(others, 150, 0.1)]
    moment_back = [SetFault(None), Send(others, 3, 1)]
    yield then_recover(
        traffic, [Repeat("150 requests arrive while Redis hangs", 7, stall + moment_back)]
    )


def silence(traffic: Traffic, request: Request) -> list[Event]:
    return [SetFault(traffic.random.choice([None, Fault.STALLED, Fault.UNREACHABLE]))]


PROMISE = replace(
    outage.PROMISE,
    title="Redis stops answering",
    goal="When Redis hangs, admit each request within 0.5 s. This also applies when many "
    "requests are waiting in the same server.",
    rules=[*outage.PROMISE.rules, requests_wait_side_by_side],
    quick_examples=[redis_is_silent],
    examples=[crowds, rare_paths, many_timeouts],
    accident_moves=[silence],
)
