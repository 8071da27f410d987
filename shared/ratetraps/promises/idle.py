"""`idle`: a pause earns no more than the rate."""

from collections.abc import Iterator, Sequence

from ratetraps.promises import rules
from ratetraps.search.events import PauseUntilExpiry, Send
from ratetraps.search.finding import Finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import JUST_AFTER, Scenarios, Traffic, drain, to_edge
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate, since_edge


def pauses_earn_only_the_rate(history: History) -> Iterator[Finding]:
    """It judges up to the first edge on the clock. What an edge allows is the concern of `edge`."""
    for first in history.outcomes[:1]:
        period = first.rate.period
        edge = first.started + period - since_edge(first.started, period)
        early = [outcome for outcome in history.outcomes if outcome.ended < edge]
        found = rules.within_the_rate(History(early))
        yield from (each for each in found if each.facts["rate"] == first.rate)


def _until_expiry(request: Request, periods: float) -> PauseUntilExpiry:
    seconds = periods * request.rate.period
    return PauseUntilExpiry(JUST_AFTER, most=seconds, otherwise=seconds)


def after_the_key_expires(traffic: Traffic) -> Scenarios:
    """A user spends her quota, and comes back just after each of her keys has expired."""
    ana = traffic.request()
    all_left = drain(ana, shown=1)
    yield Scenario([all_left, *[_until_expiry(ana, 0.33), all_left] * 3])
    yield Scenario([all_left, _until_expiry(ana, 0.99), all_left])


def rounded_and_capped_ttls(traffic: Traffic) -> Scenarios:
    """A TTL may round a token's time to whole seconds, lose whole days, or be capped."""
    rates = [
        *(Rate(15, 10), Rate(9, 1), Rate(40, 7)),  # a token takes under 1 s, which may become 0
        Rate(15, 22),  # a token takes 1.47 s, which may become 1
        Rate(10, HOUR),  # longer than a fixed TTL of a minute
        Rate(8, 36 * HOUR),  # a day and a half
        *(Rate(12, 4 * WEEK), Rate(12, 31 * DAY)),  # 32 bits hold only 24.8 days in milliseconds
    ]
    for ana in traffic.requests(*rates):
        half = [Send(ana, ana.rate.limit // 2), _until_expiry(ana, 0.3)]
        yield from_an_edge(traffic, ana, [drain(ana), _until_expiry(ana, 0.95), drain(ana)])
        yield from_an_edge(traffic, ana, [*half * 2, drain(ana)])
    # A cap of 30 days is only 3% too short for a month, which shows from a limit of 100 on.
    ana = traffic.request(Rate(100, 31 * DAY))
    yield from_an_edge(traffic, ana, [drain(ana), _until_expiry(ana, 0.99), drain(ana)])


def from_an_edge(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return Scenario(events, [to_edge(request.rate, before=False)])


def a_burst_and_a_pause(traffic: Traffic, request: Request) -> list[Event]:
    whole = drain(request)
    half = Send(request, request.rate.limit // 2)
    spending = traffic.random.choice([whole, whole, half])
    return [spending, _until_expiry(request, traffic.random.uniform(0.05, 0.45))]


PROMISE = Promise(
    title="Coming back after a pause",
    goal="A pause gives back only what the rate earns. At 10 a minute, a user who has spent "
    "everything and waits for 6 s gets one more request, or at most two.",
    rules=[pauses_earn_only_the_rate],
    quick_examples=[after_the_key_expires],
    examples=[rounded_and_capped_ttls],
    workload=Workload(moves=[a_burst_and_a_pause], wrap=from_an_edge),
)
