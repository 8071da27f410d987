"""`skew`: one server's wrong clock does not change the count."""

from collections.abc import Iterator
from itertools import product

from ratetraps.promises import rules
from ratetraps.search.accidents import Delay, During, StartServer
from ratetraps.search.events import Pause, Requests
from ratetraps.search.finding import Finding
from ratetraps.search.generator import Workload, a_clock_step
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.request import Ask
from ratetraps.search.scenario import Event, Scenario, on_one_healthy_server, with_control_as_twin
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.rate import DAY, Rate


def within_one_of_a_true_clock(history: History) -> Iterator[Finding]:
    return rules.differences_from_twin(history, tolerance=1)


def _turns(first: Ask, second: Ask) -> list[Event]:
    """Each server drains the quota: now, within the period, and in the next period."""
    period, one, other = first.rate.period, drain(first, 0, shown=1), drain(second, 0, shown=1)
    return [one, other, Pause(0.55 * period), other, one, Pause(0.7 * period), one, other]


def ahead_or_behind(traffic: Traffic) -> Scenarios:
    """A clock is off by more than a period, or by a part of one."""
    ask = traffic.ask()
    yield Scenario(
        [StartServer(0), StartServer(1, 1.5 * ask.rate.period), *_turns(ask, ask.on(1))[:2]]
    )
    for periods, turns in product((1.5, -1.5, 0.4, -0.4), [(ask, ask.on(1)), (ask.on(1), ask)]):
        yield with_control_as_twin(StartServer(1, periods * ask.rate.period), *_turns(*turns))


def days_of_skew(traffic: Traffic) -> Scenarios:
    """A clock that is two days off outruns even a generous TTL or lease."""
    ask = traffic.ask(Rate(4, 1))
    for offset in (-2 * DAY, 2 * DAY):
        yield Scenario([StartServer(0, offset), drain(ask, 0), drain(ask.on(1), 0)])


def small_skew(traffic: Traffic) -> Scenarios:
    """A limiter may trust a clock that is only 40 ms off. At 40 a second, that is over a token."""
    for seconds in (-0.04, 0.04):
        yield Scenario([StartServer(1, seconds), drain(traffic.ask(Rate(40, 1)), 0, servers=2)])


def delayed_command(traffic: Traffic) -> Scenarios:
    """A time that was read before a delay is as old as a slow clock's, even if Redis told it."""
    ask = traffic.ask(Rate(20, 1))
    late = During(ask.on(1), 0, [Delay(0.5), Requests(ask)])
    yield Scenario([drain(ask, 0), late, drain(ask, 0)])


PROMISE = Promise(
    title="A server's clock is wrong",
    goal="One server's clock may be ahead or behind, or may jump. That may change the number "
    "of admitted requests by at most one.",
    rules=[*rules.COUNTING_RULES, within_one_of_a_true_clock],
    teaching=[ahead_or_behind],
    examples=[days_of_skew, small_skew, delayed_command],
    workload=Workload(servers=2),
    nemesis=[a_clock_step],
    control=on_one_healthy_server,
)
