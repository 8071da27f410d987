"""`stall`: Redis is silent. It has the rules of `outage`, and one more."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Fault
from ratetraps.promises import outage, rules
from ratetraps.promises.outage import SLOW, onsets, then_recover
from ratetraps.search.accidents import SetFault, StartServer
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Repeat, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History
from ratetraps.search.request import NEW_USER, Ask
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.rate import DAY, HOUR, Rate

MAX_SLOWDOWN = 20


def requests_wait_side_by_side(history: History) -> Iterator[Finding]:
    """With a tiny timeout, a queue may still fit the deadline. The twin has one request alone."""
    if not history.twin:
        return
    alone = history.twin.outcomes[-1].duration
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
    ask = traffic.ask()
    yield Scenario(
        [Requests(ask), SetFault(Fault.STALLED), Crowd([ask] * min(ask.rate.limit - 1, 6))]
    )


def crowds(traffic: Traffic) -> Scenarios:
    """50 requests exhaust a pool. A server that has made no request yet has to connect first."""
    many, others = traffic.ask(Rate(50, HOUR)), traffic.ask(SLOW, NEW_USER)
    both = [Crowd([many] * min(many.rate.limit - 1, 20)), Crowd([others] * 50)]
    yield Scenario([Requests(many), SetFault(Fault.STALLED), *both])
    yield Scenario([SetFault(Fault.UNREACHABLE), Requests(others, 2), *both], [StartServer(0)])
    set_up = [Requests(others), SetFault(Fault.STALLED)]
    yield Scenario([Crowd([others] * 50)], set_up, twin=[*set_up, Requests(others)])


def rare_paths(traffic: Traffic) -> Scenarios:
    """Other code may run in an old process, late in a stall, for a user who was refused, or with a
    client that was built again after an error."""
    ana, others, stall = traffic.ask(SLOW), traffic.ask(SLOW, NEW_USER), SetFault(Fault.STALLED)
    yield Scenario([Requests(others, 3, DAY), stall, Requests(others, 2)])
    yield Scenario([Requests(others), stall, Requests(others, 12, 10), Crowd([others] * 20)])
    yield Scenario([drain(ana, 0), stall, Crowd([ana] * 20)])
    error = [SetFault(Fault.READONLY), Requests(others), SetFault(None), Requests(others, 2, 60)]
    yield Scenario([Requests(others), *error, stall, Requests(others)])


def many_timeouts(traffic: Traffic) -> Scenarios:
    """Each timeout may leak a place in a pool of up to 1,024."""
    others = traffic.ask(SLOW, NEW_USER)
    # A client such as ioredis resends all that got no reply, and the lab holds only so many at
    # once. So Redis comes back for a moment after each 150.
    stall = [SetFault(Fault.STALLED), Requests(others, 150, 0.1)]
    moment_back = [SetFault(None), Requests(others, 3, 1)]
    yield then_recover(
        traffic, [Repeat("150 requests arrive while Redis hangs", 7, stall + moment_back)]
    )


def silence(traffic: Traffic, ask: Ask) -> list[Event]:
    return [SetFault(traffic.random.choice([None, Fault.STALLED, Fault.UNREACHABLE]))]


PROMISE = replace(
    outage.PROMISE,
    title="Redis stops answering",
    goal="When Redis hangs, admit each request within 0.5 s. This also applies when many "
    "requests are waiting in the same server.",
    rules=[*outage.PROMISE.rules, requests_wait_side_by_side],
    teaching=[redis_is_silent],
    examples=[crowds, rare_paths, many_timeouts],
    nemesis=[silence],
)
