"""`basics`: the count when nothing goes wrong, and requests come one at a time."""

from dataclasses import replace

from ratetraps.promises import rules
from ratetraps.search.accidents import UnrelatedKeys
from ratetraps.search.events import Pause, Requests
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, burst, drain, pace, rest
from ratetraps.subject.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate


def new_and_rested_users(traffic: Traffic) -> Scenarios:
    """Two users each get a whole quota, and a rest restores it."""
    for ask in traffic.asks(TEN_A_MINUTE, Rate(1, 10), Rate(3, 1), Rate(6, 4)):
        ana, ben = (burst(a, ask.rate.limit + 2, shown=2) for a in (ask, replace(ask, user="ben")))
        # The 0.7 s shows up a time that is rounded to whole seconds.
        yield Scenario([ana, rest(ask), Pause(0.7), ana])
        yield Scenario([ana, ben, Requests(ask)])


def long_rests(traffic: Traffic) -> Scenarios:
    """A long rest earns no more than a short one, at a rate that does not divide evenly."""
    for ask in traffic.asks(Rate(7, 13), Rate(3, 2 * WEEK)):
        later = [rest(ask), drain(ask), Pause(9 * ask.rate.period), drain(ask)]
        yield Scenario([traffic.some_time(ask), drain(ask), *later])


def long_runs(traffic: Traffic) -> Scenarios:
    """A count that is forgotten too soon shows as one window too many, after some periods."""
    for ask in traffic.asks(Rate(1, 2), Rate(1, 2 * WEEK)):
        yield Scenario([pace(ask, 6.7, 7)])


def users_with_other_rates(traffic: Traffic) -> Scenarios:
    """One user's limit and period must not govern another's, whichever came first."""
    ana, ben = traffic.ask(Rate(3, HOUR)), traffic.ask(Rate(8, 2), "ben")
    for first, second in [(ana, ben), (ben, ana)]:
        yield Scenario([Requests(first), drain(second), drain(first), rest(ben), drain(ben)])
    yield Scenario([UnrelatedKeys(), drain(ana), *[rest(ben), Requests(ben), drain(ana)] * 2])


def odd_names(traffic: Traffic) -> Scenarios:
    """Different names must have different counts, also where a key runs a name into a setting."""
    run_together = [("12", 2, 3600), ("123", 2, 600), ("1", 2, 6000), ("01", 2, 600)]
    run_together += [("4", 12, HOUR), ("41", 2, HOUR)]
    yield Scenario([drain(traffic.ask(Rate(*rate), user)) for user, *rate in run_together])
    drains = [drain(traffic.ask(Rate(2, HOUR), name)) for pair in ODD_NAMES for name in pair]
    yield Scenario(drains[:4])  # few enough to run at a high limit
    yield Scenario([*drains, *drains[:6]])


def fast_rates(traffic: Traffic) -> Scenarios:
    """A token takes under a millisecond, which a TTL must not round down to nothing."""
    yield Scenario([Pause(0.25), drain(traffic.ask(Rate(1100, 1)), 0)])
    yield Scenario([Pause(0.25), drain(traffic.ask(Rate(47, 3)))])
    for ask in traffic.asks(Rate(5000, 1), Rate(9000, DAY), Rate(2500, 4 * WEEK)):
        yield Scenario([burst(ask, 5), Requests(ask, 5, 0.3 * ask.rate.period)])


def large_limit(traffic: Traffic) -> Scenarios:
    """Only a whole burst shows a log that is capped at up to 2,048 entries, or ids that repeat."""
    yield Scenario([drain(traffic.ask(Rate(2100, DAY)))])


BASICS = Promise(
    goal="A new user's burst gets exactly the limit, whatever others do, and a rest restores it.",
    summary="exact for new and rested users",
    rules=rules.QUOTA_RULES,
    teaching=[new_and_rested_users],
    examples=[long_rests, users_with_other_rates, odd_names, long_runs, fast_rates, large_limit],
)
