"""`basics`: the count when nothing goes wrong, and requests come one at a time."""

from collections.abc import Iterator

from ratetraps.lab import Lab
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import Event, Pause, Requests, Scenario, Search, Traffic, rules
from ratetraps.promises.search.events import UnrelatedKeys
from ratetraps.promises.search.traffic import ODD_NAMES, burst, drain, rest
from ratetraps.promises.subject import Subject


def basics(lab: Lab, impl: Subject) -> str:
    """A new user's burst gets exactly the limit, whatever others do, and a rest restores it."""
    for rate in lab.each(impl.rates(TEN_A_MINUTE, Rate(1, 10), Rate(3, 1), Rate(6, 4))):
        a = impl.server(rate)
        a.expect_quota("ana", rate.limit, "a new user")
        a.expect_quota("ben", rate.limit, "a second user")
        a.expect_quota("ana", 0, "a user with nothing left", since=0)
        lab.wait(2 * rate.period + 0.7)  # the fraction shows up time that is rounded to seconds
        a.expect_quota("ana", rate.limit, "a user who rested two periods")
    return "exact for new and rested users"


def basics_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    # Whatever a user did, a rest restores exactly the quota.
    rates = [Rate(7, 13), Rate(5, HOUR), Rate(1, 1), Rate(2, DAY), Rate(3, 2 * WEEK), Rate(11, 90)]
    for index, ask in enumerate(traffic.asks(*rates)):
        before = traffic.mixed(ask, 12) if index else [traffic.some_time(ask), drain(ask)]
        yield Scenario([*before, rest(ask), drain(ask), Pause(9 * ask.rate.period), drain(ask)])

    # Large limits. A burst is the only way to see a cap on the limit, so there is one large one.
    # At its rate a token takes under a millisecond, which a TTL must not round down to nothing.
    yield Scenario([Pause(0.25), drain(traffic.ask(Rate(1100, 1)), 0)])
    yield Scenario([Pause(0.25), drain(traffic.ask(Rate(47, 3)))])
    for ask in traffic.asks(Rate(5000, 1), Rate(9000, DAY), Rate(2500, 4 * WEEK)):
        yield Scenario([burst(ask, 5), Requests(ask, 5, 0.3 * ask.rate.period)])

    # A count that is forgotten too soon shows as one window too many, in the long run.
    for ask in traffic.asks(Rate(1, 2), Rate(1, 2 * WEEK)):
        yield Scenario([Requests(ask, 45 * ask.rate.limit, ask.rate.interval / 6.7)])

    # Users with different limits and periods, in one process.
    ana, ben = traffic.ask(Rate(3, HOUR)), traffic.ask(Rate(8, 2), "ben")
    for first, second in [(ana, ben), (ben, ana)]:
        yield Scenario([Requests(first), drain(second), drain(first), rest(ben), drain(ben)])
    yield Scenario([drain(ana), *[rest(ben), Requests(ben), drain(ana)] * 2])

    # A name and a setting that read the same when a key joins them with nothing in between.
    run_together = [("12", 2, 3600), ("123", 2, 600), ("1", 2, 6000), ("01", 2, 600)]
    run_together += [("4", 12, HOUR), ("41", 2, HOUR)]
    yield Scenario([drain(traffic.ask(Rate(*rate), user)) for user, *rate in run_together])

    pairs = [[traffic.ask(Rate(2, HOUR), name) for name in pair] for pair in ODD_NAMES]
    drains: list[Event] = [drain(ask) for pair in pairs for ask in pair]
    yield Scenario([*drains, *drains[:6]])
    for pair in pairs[:2]:  # few enough to fit any budget
        yield Scenario([drain(ask) for ask in pair])
    yield Scenario([UnrelatedKeys(), drain(ana), rest(ana), drain(ana)])

    # With no refill to hide it, this shows a few requests that are not counted, as when ids repeat.
    yield Scenario([drain(traffic.ask(Rate(2100, DAY)), 0)], extra=True)


BASICS_SEARCH = Search(
    basics_scenarios, [rules.no_more_than_a_quota, rules.a_whole_quota, rules.within_fixed_windows]
)
BASICS = Promise(basics, (BASICS_SEARCH,))
