"""`basics`: the count when nothing goes wrong, and requests come one at a time."""

from dataclasses import replace

from ratetraps.promises import rules
from ratetraps.search.events import Pause, Send
from ratetraps.search.generator import Workload, in_any_deployment
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import (
    ODD_NAMES,
    Scenarios,
    Traffic,
    drain,
    long_pause,
    repeated_drains,
)
from ratetraps.subject.rate import DAY, HOUR, TEN_A_MINUTE, Rate


def new_and_rested_users(traffic: Traffic) -> Scenarios:
    """Two users each get a whole quota, and a rest restores it."""
    for request in traffic.requests(TEN_A_MINUTE, Rate(1, 10), Rate(3, 1), Rate(6, 4)):
        ana = Send(request, request.rate.limit + 2, shown=2)
        ben = replace(ana, request=replace(request, user="ben"))
        # The 0.7 s shows up a time that is rounded to whole seconds.
        yield Scenario([ana, long_pause(request), Pause(0.7), ana])
        yield Scenario([ana, ben, Send(request)])


def odd_names(traffic: Traffic) -> Scenarios:
    """Different names must have different counts, also where a key runs a name into a setting."""
    # A user, a limit and a period. With no separator, "12" and 3600 read as "123" and 600.
    run_together = [("12", 2, 3600), ("123", 2, 600), ("1", 2, 6000), ("01", 2, 600)]
    run_together += [("4", 12, HOUR), ("41", 2, HOUR)]
    yield Scenario([drain(traffic.request(Rate(*rate), user)) for user, *rate in run_together])
    drains = [drain(traffic.request(Rate(2, HOUR), name)) for pair in ODD_NAMES for name in pair]
    yield Scenario(drains[:4])  # few enough to run at a high limit
    yield Scenario([*drains, *drains[:6]])


def fast_rates(traffic: Traffic) -> Scenarios:
    """At 1,100 a second a token takes 0.9 ms, which a TTL must not round down to nothing."""
    yield Scenario([Pause(0.25), drain(traffic.request(Rate(1100, 1)))])


def a_period_of_one_second(traffic: Traffic) -> Scenarios:
    """TTL is rounded to whole seconds, so it reads 0 for a key's last half second. A limiter that
    takes this for the end of the window admits twice the limit here."""
    ana = traffic.request(Rate(3, 1))
    yield Scenario([drain(ana), *repeated_drains(ana, 0.27, 3)])


def large_limit(traffic: Traffic) -> Scenarios:
    """Only a whole burst shows a log that is capped at up to 2,048 entries, or ids that repeat."""
    yield Scenario([drain(traffic.request(Rate(2100, DAY)))])


def other_users_in_between(traffic: Traffic) -> Scenarios:
    """Users may share a key. The others' settings must not change what ana has left."""
    ana = traffic.request()
    for others in traffic.other_users():
        yield Scenario([Send(ana, ana.rate.limit // 2), others, drain(ana)])


def a_burst_after_light_use(traffic: Traffic) -> Scenarios:
    """Unused quota must not build up beyond the limit. Each of 30 single requests comes just before
    a TTL would end, if that is one period long or two."""
    ana = traffic.request()
    for periods in (0.9, 1.9):
        yield Scenario([Send(ana, 30, periods * ana.rate.period), drain(ana)])


PROMISE = Promise(
    title="Counting each user's requests",
    goal="A new user may make exactly `limit` requests at once, and the next one is refused. "
    "What other users do makes no difference. After a long pause, the user has the whole "
    "limit again.",
    rules=rules.QUOTA_RULES,
    quick_examples=[new_and_rested_users],
    examples=[
        odd_names,
        fast_rates,
        a_period_of_one_second,
        large_limit,
        other_users_in_between,
        a_burst_after_light_use,
    ],
    workload=Workload(second_user=True, wrap=in_any_deployment),
)
