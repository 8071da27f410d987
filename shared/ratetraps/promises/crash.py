"""`crash`: no accident in mid-request leaves a key for ever."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ratetraps.lab.trace import duration
from ratetraps.promises import rules
from ratetraps.promises.expiry import nothing_is_left, then_rest
from ratetraps.promises.steady import even_gap
from ratetraps.search.accidents import (
    EVERY_STEP,
    During,
    DuringExtraSteps,
    KeyExpires,
    Kill,
    TakeSteps,
)
from ratetraps.search.control import without_accidents
from ratetraps.search.events import Pause, Send, Unjudged
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, any_pause
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, spend_all_but, to_edge, to_expiry
from ratetraps.subject.rate import WEEK, Rate

MAX_LEASE = 60  # seconds for which a dead server's lock may keep the user out
_SECONDS_FOR_A_STEP = 0.25


@dataclass(frozen=True)
class KeepsAsking(Event):
    """The user makes one request after another, until a dead server's lock must have run out."""

    request: Request
    gap: float

    def run(self, runner: Runner) -> None:
        lab = runner.lab
        until = runner.lab.now + MAX_LEASE
        lab.trace.note(f"{self.request.who} keeps making requests for {duration(MAX_LEASE)}")
        with lab.trace.folded():
            while lab.now < until and (started := runner.start(self.request)):
                # Steps are slow here. A request that waits for the whole lease then takes few
                # enough of them that the lab does not stop it as an endless loop.
                while started.call.busy and lab.now < until:
                    started.call.advance()
                    lab.wait(_SECONDS_FOR_A_STEP)
                runner.record(started)
                lab.wait(self.gap)


def no_key_outlives_a_crash(history: History) -> Iterator[Finding]:
    for found in nothing_is_left(history):
        last = history.outcomes[-1]
        harm = "{who} is locked out" if last.refused else "it stays in Redis"
        template = "The key {key} {life}, so " + harm + ". Every key must expire"
        template += " within five periods and a minute." if found.facts["has_ttl"] else "."
        yield finding(template, last if last.refused else None, key=found.key, **found.facts)


def nobody_is_locked_out(history: History) -> Iterator[Finding]:
    """The request whose key expired between its own commands may be refused. No other may be."""
    for found in rules.a_whole_quota(history):
        if found.outcome and found.outcome.call not in history.lost_a_key:
            yield found


def then_return(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    """After a rest the user spends her quota, rests again, and must then be admitted."""
    scenario = then_rest(traffic, request, events)
    later = Pause(request.longest.few_periods)
    ending = [*scenario.ending, drain(request, shown=1), later, Send(request)]
    return replace(scenario, ending=ending)


def server_dies(traffic: Traffic) -> Scenarios:
    """The server dies after each step of a user's first request."""
    ana = traffic.request()
    yield then_return(traffic, ana, [During(ana, EVERY_STEP, [Kill()])])


def key_expires(traffic: Traffic) -> Scenarios:
    """A key expires between each two steps. The server may then die, one or two steps later."""
    ana = traffic.request()
    for spent_before in dict.fromkeys([1, ana.rate.limit - 1, ana.rate.limit]):
        for then in ([], [TakeSteps(1), Kill()], [TakeSteps(2), Kill()]):
            accident = During(ana, EVERY_STEP, [KeyExpires(), *then])
            yield then_rest(traffic, ana, [Send(ana, spent_before), accident])


def other_paths(traffic: Traffic) -> Scenarios:
    """Other code may run near the limit, after an edge or an expiry, or on a server that joined
    late in a window and cannot tell from its own requests when that ends."""
    for ana in traffic.requests(Rate(3, 1), Rate(4, WEEK)):
        rate = ana.rate
        once = Send(ana)
        approaches: list[list[Event]] = [
            [once],
            [spend_all_but(ana, 1)],
            [spend_all_but(ana, 0)],
            [once, to_edge(rate, before=False)],
            [once, Pause(1.1 * rate.period)],
            [drain(ana), to_expiry(rate, before=True)],
            [Send(ana.on(1)), Pause(0.85 * rate.period), once, Pause(0.25 * rate.period)],
        ]
        for approach in approaches:
            yield then_return(traffic, ana, [*approach, During(ana, EVERY_STEP, [Kill()])])


def heavy_users(traffic: Traffic) -> Scenarios:
    """A flood may make a request take extra steps, which have gaps of their own."""
    ana = traffic.request(Rate(3, 60))
    for step, accident in [(0, Kill()), (1, Kill()), (0, KeyExpires())]:
        yield then_rest(traffic, ana, [drain(ana), DuringExtraSteps(ana, step, [accident])])


def the_user_does_not_pause(traffic: Traffic) -> Scenarios:
    """A dead server's lock must run out, although the user's later requests keep asking for it."""
    ana = traffic.request(Rate(120, 60))
    asking = Unjudged([KeepsAsking(ana, gap=max(1, even_gap(ana, 0.5)))])
    yield Scenario([], [During(ana, EVERY_STEP, [Kill()]), asking, Send(ana, shown=1)])


def a_crash(traffic: Traffic, request: Request) -> list[Event]:
    """The pause after it lets a dead server's lock run out."""
    crash = During(request, traffic.random.randint(1, 3), [Kill()])
    return [any_pause(traffic, request), crash, Pause(MAX_LEASE)]


PROMISE = Promise(
    title="A fault between two commands",
    goal="A server may die between any two Redis commands, and a key may expire between them. "
    "Neither may leave a key that never expires, or lock a user out.",
    rules=[rules.every_request_is_answered, no_key_outlives_a_crash, nobody_is_locked_out],
    quick_examples=[server_dies],
    examples=[key_expires, other_paths, heavy_users, the_user_does_not_pause],
    workload=Workload(wrap=then_return),
    accident_moves=[a_crash],
    controls=[without_accidents],
)
