"""`skew`: one server's wrong clock does not change the count."""

from collections.abc import Iterator
from itertools import product

from ratetraps.promises import rules
from ratetraps.search.accidents import Delay, During, StartServer
from ratetraps.search.control import AT_THE_SAME_TIMES
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding
from ratetraps.search.generator import Workload, a_clock_step
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario, compared_with_one_server
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.rate import DAY, Rate


def within_one_of_a_true_clock(history: History) -> Iterator[Finding]:
    return rules.differences_from_the_comparison(history, tolerance=1)


def _turns(first: Request, second: Request) -> list[Event]:
    """Each server drains the quota: now, within the period, and in the next period."""
    period = first.rate.period
    one = drain(first, shown=1)
    other = drain(second, shown=1)
    return [one, other, Pause(0.55 * period), other, one, Pause(0.7 * period), one, other]


def ahead_or_behind(traffic: Traffic) -> Scenarios:
    """A clock is off by more than a period, or by a part of one."""
    ana = traffic.request()
    yield Scenario(
        [StartServer(0), StartServer(1, 1.5 * ana.rate.period), *_turns(ana, ana.on(1))[:2]]
    )
    for periods, turns in product((1.5, -1.5, 0.4, -0.4), [(ana, ana.on(1)), (ana.on(1), ana)]):
        yield compared_with_one_server(StartServer(1, periods * ana.rate.period), *_turns(*turns))


def days_of_skew(traffic: Traffic) -> Scenarios:
    """A clock that is two days off outruns even a generous TTL or lease."""
    ana = traffic.request(Rate(4, 1))
    for offset in (-2 * DAY, 2 * DAY):
        yield Scenario([StartServer(0, offset), drain(ana), drain(ana.on(1))])


def small_skew(traffic: Traffic) -> Scenarios:
    """Some limiters trust a clock that is only 40 ms off. At 40 a second, that is over a token."""
    for seconds in (-0.04, 0.04):
        yield Scenario([StartServer(1, seconds), drain(traffic.request(Rate(40, 1)), servers=2)])


def delayed_command(traffic: Traffic) -> Scenarios:
    """A time that was read before a delay is as old as a slow clock's, even if Redis told it."""
    ana = traffic.request(Rate(20, 1))
    late = During(ana.on(1), 0, [Delay(0.5), Send(ana)])
    yield Scenario([drain(ana), late, drain(ana)])


def another_users_clock(traffic: Traffic) -> Scenarios:
    """Ben's server is two days ahead. To a clean-up that he starts, ana's data may look old."""
    ana = traffic.request()
    ben = traffic.request(user="ben").on(1)
    yield Scenario([StartServer(0), StartServer(1, 2 * DAY), drain(ana), Send(ben), drain(ana)])


PROMISE = Promise(
    title="A server's clock is wrong",
    goal="One server's clock may be ahead or behind, or may jump. That may change the number "
    "of admitted requests by at most one.",
    rules=[*rules.COUNTING_RULES, within_one_of_a_true_clock],
    quick_examples=[ahead_or_behind],
    examples=[days_of_skew, small_skew, delayed_command, another_users_clock],
    workload=Workload(servers=2),
    accident_moves=[a_clock_step],
    controls=AT_THE_SAME_TIMES,
)
