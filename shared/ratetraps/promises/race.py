"""`race`: requests that run at the same time, in one server or in several."""

import math
from collections.abc import Iterator
from dataclasses import replace

from ratetraps.promises import rules
from ratetraps.search.crowd import Crowd, Overlap, Overtaken, Together
from ratetraps.search.events import Pause, Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload, a_burst, a_crowd, in_any_deployment, slowed
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario, on_one_healthy_server, with_control_as_twin
from ratetraps.search.traffic import Scenarios, Traffic, drain, leave, spread
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

SLOW = Rate(4, HOUR)  # or a sleep would earn the token that it overspends


def waits_are_short(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        if outcome.waited > rules.MAX_WAIT_SECONDS:
            template = (
                "A request that ran at the same time as others took {waited:duration}, although "
                "Redis was working. It may take at most {most:duration}."
            )
            yield finding(template, outcome, waited=outcome.waited, most=rules.MAX_WAIT_SECONDS)


def last_token(traffic: Traffic) -> Scenarios:
    """Two servers ask for the last token. The second starts 2 ms later, and may overtake."""
    ask = traffic.ask(SLOW)
    yield Scenario([leave(ask, 1), Together(spread(ask, 2, 2), apart=0.002), drain(ask, 0)])


def hot_key(traffic: Traffic) -> Scenarios:
    """One request loses 8 conflicts however long it pauses, and then every conflict for 3 s."""
    for rivals, seconds in [(8, math.inf), (130, 3), (1050, 3)]:
        yield Scenario([Overtaken(traffic.ask(Rate(rivals + 2, WEEK)), rivals, seconds)])
    # At a fast rate, a time that was read before the first try earns its tokens a second time.
    yield Scenario([Overtaken(traffic.ask(Rate(140, 10)), 130, 3)])


def several_servers(traffic: Traffic) -> Scenarios:
    """Every order for a new user, with tokens to spare, on three servers, and during a refill."""
    ask = traffic.ask(SLOW)
    two, warm = Together(spread(ask, 2, 2)), Requests(replace(ask, user="ben"))
    yield Scenario([warm, two, drain(ask, 0)])
    yield Scenario([leave(ask, 3), two, drain(ask, 0)])
    yield Scenario([leave(ask, 2), Together(spread(ask, 3, 3), preemptions=1), drain(ask, 0)])
    for periods in (0, 1):  # what a pause earns depends on the algorithm, so the twin says it
        pause = Pause(periods * ask.rate.period + 1.5 * ask.rate.interval)
        yield with_control_as_twin(leave(ask, 0), pause, two, drain(ask, 0))


def one_server(traffic: Traffic) -> Scenarios:
    """Two threads or tasks share their process's variables, for one user or for two."""
    ana, cam = traffic.ask(SLOW), traffic.ask(SLOW, "cam")
    cases = [
        (0, [ana, cam], 0),
        (1, [cam, ana], 0),
        (1, [ana, ana], 0),
        (SLOW.limit, [ana, ana], 0),
    ]
    cases += [(1, [ana, other], lead) for lead in (1, 2) for other in (ana, cam)]
    for left, asks, lead in cases:
        before = [Requests(replace(ana, user="ben")), leave(ana, left)]
        drains = [drain(ask, 0) for ask in dict.fromkeys(asks)]
        yield Scenario([*before, Together(asks, preemptions=1, lead=lead), *drains])


def crowds(traffic: Traffic) -> Scenarios:
    """Up to 50 at once, which exhausts a bound on retries, on a wait, or on a pool."""
    # More requests than tokens, and behind them another user's.
    ask = traffic.ask(Rate(12, DAY))
    both = Crowd(spread(ask, 30, 3) + spread(replace(ask, user="cam"), 3, 3))
    yield Scenario([leave(ask, 12), both, drain(ask, 0)])
    # Tokens for all, so each must get one. The loser has a server to itself.
    ask = traffic.ask(Rate(54, DAY))
    loser = Crowd([ask, *(ask.on(1 + n % 2) for n in range(49))], "one loses every conflict")
    yield Scenario([Requests(ask, 3, servers=3), loser, drain(ask, 0)])
    # One process, with users who have different limits.
    users = [traffic.ask(Rate(limit, DAY), f"user{limit}") for limit in (1, 3, 12, 20)]
    yield Scenario([Crowd(users * 12), *(drain(user, 0) for user in users)])


def far_from_the_limit(traffic: Traffic) -> Scenarios:
    """With over 100 tokens left a limiter may take less care, but must count each request."""
    ask = traffic.ask(Rate(115, DAY))
    yield Scenario([Requests(ask, 2, servers=2), Crowd(spread(ask, 6, 2)), drain(ask, 0)])


def same_count_written_back(traffic: Traffic) -> Scenarios:
    """The first to spend from a refilled quota stores the very count that the others have read."""
    ask = traffic.ask(Rate(6, DAY))
    yield Scenario([Requests(ask), Pause(1.5 * ask.rate.interval), Crowd(spread(ask, 10, 2))])


def sustained_overlap(traffic: Traffic) -> Scenarios:
    """For over two periods, more requests are unfinished than the limit. If each counts until it
    is refused, nobody gets in."""
    yield Scenario([Overlap(spread(traffic.ask(Rate(3, 1)), 90, 3), gap=0.025, depth=4)])


RACE_RULES = [rules.every_request_is_answered, waits_are_short]
PROMISE = Promise(
    title="Requests at the same time",
    goal="If two requests arrive together and one token is left, only one may pass. If there "
    "are tokens for all, all must pass. The requests may be on different servers, or in "
    "the threads or tasks of one server.",
    rules=[*rules.COUNTING_RULES, rules.as_many_as_the_twin, *RACE_RULES],
    teaching=[last_token, hot_key],
    examples=[
        several_servers,
        one_server,
        crowds,
        far_from_the_limit,
        same_count_written_back,
        sustained_overlap,
    ],
    workload=Workload(settings=slowed, moves=[a_burst, a_crowd], frame=in_any_deployment),
    control=on_one_healthy_server,
)
