"""`edge`: no timing gets a user much more than the limit."""

from ratetraps.promises import rules
from ratetraps.promises.basics import large_limit
from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Requests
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


def hidden_edges(traffic: Traffic) -> Scenarios:
    """A window may end at any time, or last for two periods. Draining often finds that time."""
    ask = traffic.ask(Rate(10, 60))
    for periods in (0.3, 0.6, 0.9, 1.4, 1.9):
        later = [Pause(periods * ask.rate.period), *repeated_drains(ask, 0.07, 0.8)]
        yield Scenario([Requests(ask), *later])


def fast_refill(traffic: Traffic) -> Scenarios:
    """A refill that is a little too fast, or rounded up, shows only after many tokens."""
    for usual, periods in [(Rate(150, 1), 0.3), (Rate(11, 60), 6), (Rate(3, 2), 8)]:
        ask = traffic.ask(usual)
        yield Scenario([traffic.some_time(ask), drain(ask), *repeated_drains(ask, 0.31, periods)])


def coarse_steps(traffic: Traffic) -> Scenarios:
    """Quota that comes back in steps of 1% to 5% shows only where that is over two requests."""
    ask = traffic.ask(Rate(130, 60))
    start = [to_edge(ask.rate, before=True), burst(ask, ask.rate.limit)]
    later = [*repeated_drains(ask, 1 / 20, 0.9), *repeated_drains(ask, 1 / 60, 0.1)]
    yield Scenario([*start, to_edge(ask.rate, before=False), drain(ask), *later])
    ask = traffic.ask(Rate(310, DAY))
    before = [PauseUntilEdge(ask.rate.period, -1), Requests(ask, ask.rate.limit)]
    yield Scenario([*before, to_edge(ask.rate, before=False), drain(ask)])


def short_ttls(traffic: Traffic) -> Scenarios:
    """A TTL may be random, capped, cut to less than a day, or renewed only now and then."""
    ask = traffic.ask(Rate(60, HOUR))
    early_expiry = PauseUntilExpiry(JUST_AFTER, 0.96 * ask.rate.period, 1.01 * ask.rate.interval)
    yield Scenario([drain(ask), *[early_expiry, drain(ask)] * 12])
    for ask in traffic.asks(Rate(5, 36 * HOUR), Rate(12, 31 * DAY)):
        yield Scenario([drain(ask), to_expiry(ask.rate, before=False), drain(ask)])
    ask = traffic.ask(Rate(170, HOUR))
    later = [Pause(0.019 * ask.rate.period), drain(ask), to_expiry(ask.rate, before=False)]
    yield Scenario([Requests(ask), *later, drain(ask)])


def another_users_period(traffic: Traffic) -> Scenarios:
    """Another user's shorter period must not cut this one's short."""
    ana, ben = traffic.ask(Rate(4, HOUR)), traffic.ask(Rate(2, 1), "ben")
    yield Scenario([drain(ana), Pause(2 * ben.rate.period), Requests(ben), drain(ana)])


def polling(traffic: Traffic) -> Scenarios:
    """Each poll earns a little over half of 0.1 or 0.01 tokens, which rounding would double."""
    for usual, earned in [(Rate(2, 1), 0.12), (Rate(3, DAY), 0.051), (Rate(2, 60), 0.0051)]:
        ask = traffic.ask(usual)
        polls = Requests(ask, max(50, round(2.2 / earned)), earned * ask.rate.interval)
        yield Scenario([drain(ask), polls])


EDGE = Promise(
    goal="No short burst gets more than the limit, plus what the rate earns during it, plus one.",
    summary="no burst beats the limit and the refill",
    rules=[rules.within_the_rate],
    teaching=[across_the_edge],
    examples=[
        where_a_count_may_be_lost,
        hidden_edges,
        fast_refill,
        coarse_steps,
        short_ttls,
        another_users_period,
        polling,
        large_limit,
    ],
)
