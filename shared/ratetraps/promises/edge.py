"""`edge`: no timing gets a user much more than the limit."""

from ratetraps.promises import rules
from ratetraps.promises.basics import a_burst_after_light_use, large_limit
from ratetraps.search.events import Pause, PauseUntilEdge, PauseUntilExpiry, Send
from ratetraps.search.generator import Workload
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import (
    JUST_AFTER,
    Scenarios,
    Traffic,
    drain,
    moment,
    repeated_drains,
    to_edge,
    to_expiry,
)
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate


def across_the_edge(traffic: Traffic) -> Scenarios:
    """A burst just before a window ends, and one just after. One request may open the window."""
    ana = traffic.request()
    period = ana.rate.period
    step = period / 60
    bursts = [Pause(period - step), drain(ana, shown=1), Pause(step + JUST_AFTER)]
    # Two more bursts follow in the next window, in case the old count is forgotten only there.
    bursts += [drain(ana, shown=1), *repeated_drains(ana, 0.28, 0.56)]
    yield Scenario(bursts)
    yield Scenario([Send(ana, shown=1), *bursts])


def where_a_count_may_be_lost(traffic: Traffic) -> Scenarios:
    """Bursts on both sides of an edge, an expiry, and the end of a user's first period. The first
    burst stops at the limit, since a limiter may act differently once it has refused."""
    # The shortest period, one that does not divide a minute, a usual one, and a very long one.
    for ana in traffic.requests(Rate(3, 1), Rate(7, 13), Rate(5, HOUR), Rate(4, 2 * WEEK)):
        rate = ana.rate
        opener = [traffic.some_time(ana), Send(ana)]
        whole, remainder = Send(ana, rate.limit), Send(ana, rate.limit - 1)
        after_expiry = [to_expiry(rate, before=False), drain(ana)]
        late = [Pause(rate.period - moment(rate)), remainder, Pause(moment(rate) + JUST_AFTER)]
        yield Scenario([to_edge(rate, before=True), whole, to_edge(rate, before=False), drain(ana)])
        yield Scenario([*opener, *late, drain(ana)])
        yield Scenario([*opener, to_expiry(rate, before=True), remainder, *after_expiry])
        yield Scenario([Send(ana), to_edge(rate, before=True), remainder, *after_expiry * 2])
        yield Scenario([traffic.some_time(ana), drain(ana), *after_expiry * 2])


def a_later_edge(traffic: Traffic) -> Scenarios:
    """Single requests keep a user's keys alive for three windows. Then come bursts on both sides of
    an edge. What a limiter stored at an earlier edge must not count at this one."""
    ana = traffic.request()
    single = Send(ana)
    after_the_edge = to_edge(ana.rate, before=False)
    regular = [to_edge(ana.rate, before=True), single, after_the_edge, single] * 3
    burst = [to_edge(ana.rate, before=True), Send(ana, ana.rate.limit - 2)]
    yield Scenario([*regular, *burst, after_the_edge, drain(ana)])


def fast_refill(traffic: Traffic) -> Scenarios:
    """At 150 a second a token takes 6.67 ms. A limiter that cuts this to 6 ms refills too fast."""
    ana = traffic.request(Rate(150, 1))
    yield Scenario([traffic.some_time(ana), drain(ana), *repeated_drains(ana, 0.3, 0.3)])


def coarse_steps(traffic: Traffic) -> Scenarios:
    """Some limiters give quota back in blocks of 1% to 5% of the limit. That breaks the rule only
    if a block has more than two requests, so the limit must be high."""
    # Blocks of a 20th or a 60th of the period. At this limit, even a 60th has over two requests.
    # One request opens the window, so a TTL of a little under two periods also ends in this test.
    ana = traffic.request(Rate(130, 60))
    start = [Send(ana), to_edge(ana.rate, before=True), Send(ana, ana.rate.limit - 1)]
    later = [*repeated_drains(ana, 1 / 20, 0.9), *repeated_drains(ana, 1 / 60, 0.1)]
    yield Scenario([*start, to_edge(ana.rate, before=False), drain(ana), *later])
    # A weight in whole percents forgets 1% at the edge, which is three requests here.
    ana = traffic.request(Rate(310, DAY))
    before = [PauseUntilEdge(ana.rate.period, -1), Send(ana, ana.rate.limit)]
    yield Scenario([*before, to_edge(ana.rate, before=False), drain(ana)])


def random_ttls(traffic: Traffic) -> Scenarios:
    """A TTL with jitter is too short only now and then, so this waits for 12 of them."""
    ana = traffic.request(Rate(60, HOUR))
    # It waits only for a key that expires at least 4% too early. That is over two tokens here.
    early_expiry = PauseUntilExpiry(JUST_AFTER, 0.96 * ana.rate.period, 1.01 * ana.rate.interval)
    yield Scenario([drain(ana), *[early_expiry, drain(ana)] * 12])


def polling(traffic: Traffic) -> Scenarios:
    """Each poll earns a small part of a token. A limiter that rounds 0.051 tokens up to 0.1 refills
    twice as fast as it should. The polls go on until that has earned over two tokens too many."""
    for usual, earned in [(Rate(2, 1), 0.12), (Rate(3, DAY), 0.051), (Rate(2, 60), 0.0051)]:
        ana = traffic.request(usual)
        polls = Send(ana, max(50, round(2.2 / earned)), earned * ana.rate.interval)
        yield Scenario([drain(ana), polls])


def among_other_users(traffic: Traffic) -> Scenarios:
    """Users may share a key. The others must not expire or trim ana's part of it: neither early in
    her first period, nor just after it."""
    ana = traffic.request()
    for others in traffic.other_users():
        bursts: list[Event] = [others, drain(ana), others]
        for periods in (0.2, 0.78, 0.04):
            bursts += [Pause(periods * ana.rate.period), others, drain(ana)]
        yield Scenario(bursts)


PROMISE = Promise(
    title="Bursts when a window ends",
    goal="A user may send one burst just before a window ends, and another just after it. That "
    "must not double the limit. At 10 a minute, allow at most 11 requests between 0:59 "
    "and 1:00.",
    rules=[rules.within_the_rate],
    quick_examples=[across_the_edge],
    examples=[
        where_a_count_may_be_lost,
        fast_refill,
        coarse_steps,
        random_ttls,
        polling,
        large_limit,
        among_other_users,
        a_later_edge,
        a_burst_after_light_use,
    ],
    workload=Workload(second_user=True),
)
