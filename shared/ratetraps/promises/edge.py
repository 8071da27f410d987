"""`edge`: no timing gets a user much more than the limit."""

from ratetraps.promises import rules
from ratetraps.promises.basics import large_limit
from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Requests
from ratetraps.search.generator import Workload
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import (
    JUST_AFTER,
    Scenarios,
    Traffic,
    burst,
    drain,
    moment,
    repeated_drains,
    to_edge,
    to_expiry,
)
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate


def across_the_edge(traffic: Traffic) -> Scenarios:
    """A burst just before a window ends, and one just after. One request may open the window."""
    ask = traffic.ask()
    step, period = ask.rate.period / 60, ask.rate.period
    bursts = [Pause(period - step), drain(ask, 0, shown=1), Pause(step + JUST_AFTER)]
    bursts += [drain(ask, 0, shown=1), *repeated_drains(ask, 0.28, 0.56)]
    yield Scenario(bursts)
    yield Scenario([Requests(ask, shown=1), *bursts])


def where_a_count_may_be_lost(traffic: Traffic) -> Scenarios:
    """Bursts on both sides of an edge, an expiry, and the end of a user's first period. The first
    burst stops at the limit, since a limiter may act differently once it has refused."""
    for ask in traffic.asks(Rate(3, 1), Rate(7, 13), Rate(5, HOUR), Rate(4, 2 * WEEK)):
        rate, opener = ask.rate, [traffic.some_time(ask), Requests(ask)]
        whole, remainder = burst(ask, rate.limit), burst(ask, rate.limit - 1)
        after_expiry = [to_expiry(rate, before=False), drain(ask)]
        late = [Pause(rate.period - moment(rate)), remainder, Pause(moment(rate) + JUST_AFTER)]
        yield Scenario([to_edge(rate, before=True), whole, to_edge(rate, before=False), drain(ask)])
        yield Scenario([*opener, *late, drain(ask)])
        yield Scenario([*opener, to_expiry(rate, before=True), remainder, *after_expiry])
        yield Scenario([Requests(ask), to_edge(rate, before=True), remainder, *after_expiry * 2])
        yield Scenario([traffic.some_time(ask), drain(ask), *after_expiry * 2])


def fast_refill(traffic: Traffic) -> Scenarios:
    """At 150 a second a token takes 6.67 ms. A limiter that cuts this to 6 ms refills too fast."""
    ask = traffic.ask(Rate(150, 1))
    yield Scenario([traffic.some_time(ask), drain(ask), *repeated_drains(ask, 0.3, 0.3)])


def coarse_steps(traffic: Traffic) -> Scenarios:
    """Quota that comes back in steps of 1% to 5% shows only where that is over two requests."""
    ask = traffic.ask(Rate(130, 60))
    start = [to_edge(ask.rate, before=True), burst(ask, ask.rate.limit)]
    later = [*repeated_drains(ask, 1 / 20, 0.9), *repeated_drains(ask, 1 / 60, 0.1)]
    yield Scenario([*start, to_edge(ask.rate, before=False), drain(ask), *later])
    ask = traffic.ask(Rate(310, DAY))
    before = [PauseUntilEdge(ask.rate.period, -1), Requests(ask, ask.rate.limit)]
    yield Scenario([*before, to_edge(ask.rate, before=False), drain(ask)])


def random_ttls(traffic: Traffic) -> Scenarios:
    """A TTL with jitter is too short only now and then, so this waits for 12 of them."""
    ask = traffic.ask(Rate(60, HOUR))
    early_expiry = PauseUntilExpiry(JUST_AFTER, 0.96 * ask.rate.period, 1.01 * ask.rate.interval)
    yield Scenario([drain(ask), *[early_expiry, drain(ask)] * 12])


def polling(traffic: Traffic) -> Scenarios:
    """Each poll earns a little over half of 0.1 or 0.01 tokens, which rounding would double."""
    for usual, earned in [(Rate(2, 1), 0.12), (Rate(3, DAY), 0.051), (Rate(2, 60), 0.0051)]:
        ask = traffic.ask(usual)
        polls = Requests(ask, max(50, round(2.2 / earned)), earned * ask.rate.interval)
        yield Scenario([drain(ask), polls])


PROMISE = Promise(
    title="Bursts when a window ends",
    goal="A user may send one burst just before a window ends, and another just after it. That "
    "must not double the limit. At 10 a minute, allow at most 11 requests between 0:59 "
    "and 1:00.",
    rules=[rules.within_the_rate],
    teaching=[across_the_edge],
    examples=[
        where_a_count_may_be_lost,
        fast_refill,
        coarse_steps,
        random_ttls,
        polling,
        large_limit,
    ],
    workload=Workload(second_user=True),
)
