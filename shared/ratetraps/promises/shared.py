"""`shared`: several servers with one Redis admit what one server would."""

from ratetraps.promises import rules
from ratetraps.search.accidents import StartServer
from ratetraps.search.control import AT_THE_SAME_TIMES
from ratetraps.search.events import Pause, Send
from ratetraps.search.generator import Workload, in_any_deployment
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario, compared_with_one_server
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic, drain, spend_all_but, to_edge
from ratetraps.subject.rate import HOUR, TEN_A_MINUTE, Rate


def four_servers(traffic: Traffic) -> Scenarios:
    """As in a deploy, each server joins after others have counted. Later all take turns."""
    # At the second rate, the last server is two periods older than the others.
    for usual, age in [(TEN_A_MINUTE, 0), (Rate(3, HOUR), 2)]:
        ana = traffic.request(usual)
        limit, period = ana.rate
        older = [StartServer(3), Pause(age * period)] if age else []
        joins = [Send(ana.on(number), limit, shown=1) for number in range(4)]
        later = [Pause(period + 2.5 * ana.rate.interval), drain(ana, servers=4)]
        yield compared_with_one_server(*older, *joins, *later)


def batches(traffic: Traffic) -> Scenarios:
    """Some servers take 1% of the limit at a time. Over a limit of 200, that is two tokens.
    Others admit without a check while they remember plenty of room."""
    ana = traffic.request(Rate(210, HOUR))
    yield Scenario([Send(ana, 4, servers=4), drain(ana.on(3)), drain(ana, servers=3)])


def a_remembered_refusal(traffic: Traffic) -> Scenarios:
    """A server that remembers a refusal for too long admits less than one that has just joined."""
    ana = traffic.request()
    later = [Pause(0.55 * ana.rate.period), drain(ana.on(1), shown=1)]
    yield compared_with_one_server(drain(ana), *later)


def a_remembered_count(traffic: Traffic) -> Scenarios:
    """A server sees a count of 1, and another server then spends the rest of that window's quota.
    In the next window, the first server must not use the count that it remembers."""
    ana = traffic.request()
    elsewhere = [to_edge(ana.rate, before=True), spend_all_but(ana.on(1), 1)]
    yield Scenario([Send(ana), *elsewhere, to_edge(ana.rate, before=False), drain(ana, shown=1)])


def forked_workers(traffic: Traffic) -> Scenarios:
    """Workers of one parent begin with the same random state, and may pick the same ids."""
    forks = [StartServer(number, forked=True) for number in range(3)]
    yield Scenario([*forks, drain(traffic.request(Rate(6, HOUR)), servers=3)])


def odd_names(traffic: Traffic) -> Scenarios:
    """Each process may hash a long or unusual name in its own way."""
    yield Scenario(
        [drain(traffic.request(Rate(1, HOUR), name), servers=2) for _, name in ODD_NAMES]
    )


PROMISE = Promise(
    title="Several servers, one count",
    goal="The limit applies to all servers together. At 10 a minute, four servers admit 10 "
    "requests in total, and not 10 each.",
    rules=[*rules.COUNTING_RULES, rules.same_count_as_the_comparison],
    quick_examples=[four_servers],
    examples=[batches, a_remembered_refusal, forked_workers, odd_names, a_remembered_count],
    workload=Workload(servers=3, wrap=in_any_deployment),
    controls=AT_THE_SAME_TIMES,
)
