"""`race`: requests that run at the same time, in one server or in several."""

import math
from dataclasses import replace

from ratetraps.promises import rules
from ratetraps.search.control import AT_THE_SAME_TIMES
from ratetraps.search.crowd import Crowd, InEveryOrder, LosesConflicts, SustainedOverlap
from ratetraps.search.events import Pause, Send
from ratetraps.search.generator import (
    MAX_CROWD,
    Workload,
    a_burst,
    a_crowd,
    in_any_deployment,
    slowed,
)
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario, compared_with_one_server
from ratetraps.search.traffic import MANY, Scenarios, Traffic, drain, round_robin, spend_all_but
from ratetraps.subject.rate import DAY, HOUR, WEEK, Rate

# At a fast rate, a limiter would earn a token while it sleeps on a lock, which would hide a race.
SLOW = Rate(4, HOUR)


def last_token(traffic: Traffic) -> Scenarios:
    """Two servers ask for the last token. The second starts 2 ms later, and may overtake."""
    ana = traffic.request(SLOW)
    two = InEveryOrder([ana, ana.on(1)], apart=0.002)
    yield Scenario([spend_all_but(ana, 1), two, drain(ana)])


def hot_key(traffic: Traffic) -> Scenarios:
    """One request loses 8 conflicts however long it pauses, and then every conflict for 3 s."""
    # 130 conflicts show a limiter that gives up after 128 tries. There are tokens for all requests.
    for rivals, seconds in [(8, math.inf), (130, 3), (MANY, 3)]:
        yield Scenario([LosesConflicts(traffic.request(Rate(rivals + 2, WEEK)), rivals, seconds)])
    # At a fast rate, a time that was read before the first try earns its tokens a second time.
    yield Scenario([LosesConflicts(traffic.request(Rate(140, 10)), 130, 3)])


def random_pauses(traffic: Traffic) -> Scenarios:
    """Random pauses that keep doubling make only some requests too slow, so this tries 20. Even
    pauses that double from 0.1 ms fill the 3 s with fewer than 20 conflicts."""
    for number in range(20):
        user = traffic.request(Rate(22, WEEK), f"user{number}")
        yield Scenario([LosesConflicts(user, rivals=20, seconds=3)])


def several_servers(traffic: Traffic) -> Scenarios:
    """Every order for a new user, with tokens to spare, on three servers, and during a refill."""
    ana = traffic.request(SLOW)
    two = InEveryOrder([ana, ana.on(1)])
    warm = Send(replace(ana, user="ben"))
    yield Scenario([warm, two, drain(ana)])
    yield Scenario([spend_all_but(ana, 3), two, drain(ana)])
    three = InEveryOrder([ana, ana.on(1), ana.on(2)], preemptions=1)
    yield Scenario([spend_all_but(ana, 2), three, drain(ana)])
    for periods in (0, 1):  # what a pause earns depends on the algorithm, so the comparison says it
        pause = Pause(periods * ana.rate.period + 1.5 * ana.rate.interval)
        yield compared_with_one_server(spend_all_but(ana, 0), pause, two, drain(ana))


def one_server(traffic: Traffic) -> Scenarios:
    """Two threads or tasks share their process's variables, for one user or for two."""
    ana, cam = traffic.request(SLOW), traffic.request(SLOW, "cam")
    cases = [  # ana's tokens left, the two requests, and the steps by which the first is ahead
        (0, [ana, cam], 0),
        (1, [cam, ana], 0),
        (1, [ana, ana], 0),
        (SLOW.limit, [ana, ana], 0),
    ]
    cases += [(1, [ana, other], lead) for lead in (1, 2) for other in (ana, cam)]
    for left, requests, lead in cases:
        before = [Send(replace(ana, user="ben")), spend_all_but(ana, left)]
        drains = [drain(request) for request in dict.fromkeys(requests)]
        yield Scenario([*before, InEveryOrder(requests, preemptions=1, lead=lead), *drains])


def crowds(traffic: Traffic) -> Scenarios:
    """Up to 50 at once, which exhausts a bound on retries, on a wait, or on a pool."""
    # More requests than tokens, and behind them another user's.
    ana = traffic.request(Rate(12, DAY))
    both = Crowd(round_robin(ana, 30, 3) + round_robin(replace(ana, user="cam"), 3, 3))
    yield Scenario([spend_all_but(ana, 12), both, drain(ana)])
    # Tokens for all, so each must get one. The loser has a server to itself.
    ana = traffic.request(Rate(54, DAY))
    loser = Crowd([ana, *(ana.on(1 + n % 2) for n in range(49))], "one loses every conflict")
    yield Scenario([Send(ana, 3, servers=3), loser, drain(ana)])
    # One process, with users who have different limits.
    users = [traffic.request(Rate(limit, DAY), f"user{limit}") for limit in (1, 3, 12, 20)]
    yield Scenario([Crowd(users * 12), *(drain(user) for user in users)])


def _early_crowd(ana: Request) -> Scenario:
    return Scenario([Send(ana, 2, servers=2), Crowd(round_robin(ana, 6, 2)), drain(ana)])


def a_hundred_tokens_left(traffic: Traffic) -> Scenarios:
    """Far from the limit, some limiters take less care and lose counts."""
    yield _early_crowd(traffic.request(Rate(115, DAY)))


def a_thousand_tokens_left(traffic: Traffic) -> Scenarios:
    """Some limiters begin to lose counts only when over 1,000 tokens are left."""
    yield _early_crowd(traffic.request(Rate(MANY, DAY)))


def same_count_written_back(traffic: Traffic) -> Scenarios:
    """The first to spend from a refilled quota stores the very count that the others have read."""
    ana = traffic.request(Rate(6, DAY))
    yield Scenario([Send(ana), Pause(1.5 * ana.rate.interval), Crowd(round_robin(ana, 10, 2))])


def a_crowd_finds_old_data(traffic: Traffic) -> Scenarios:
    """Other code may run to start a new window, or to remove old entries. The whole quota is spent,
    and most of it over a period ago. The last request before the crowd keeps the key alive."""
    ana = traffic.request(SLOW)
    limit, period = ana.rate
    earlier = [spend_all_but(ana, 1), Pause(0.6 * period), Send(ana), Pause(0.5 * period)]
    crowd = Crowd(round_robin(ana, min(2 * limit + 2, MAX_CROWD), 2))
    yield Scenario([*earlier, crowd, drain(ana)])


def sustained_overlap(traffic: Traffic) -> Scenarios:
    """For over two periods, four requests are always running, at a limit of 3. Some limiters count
    a request first, and take it back if they refuse it. They then admit nobody."""
    requests = round_robin(traffic.request(Rate(3, 1)), 90, servers=3)
    yield Scenario([SustainedOverlap(requests, gap=0.025, depth=4)])


PROMISE = Promise(
    title="Requests at the same time",
    goal="If two requests arrive together and one token is left, only one may pass. If there "
    "are tokens for all, all must pass. The requests may be on different servers, or in "
    "the threads or tasks of one server.",
    rules=[*rules.COUNTING_RULES, rules.same_count_as_the_comparison, *rules.WAITING_RULES],
    quick_examples=[last_token, hot_key],
    examples=[
        several_servers,
        one_server,
        crowds,
        a_hundred_tokens_left,
        a_thousand_tokens_left,
        same_count_written_back,
        sustained_overlap,
        a_crowd_finds_old_data,
        random_pauses,
    ],
    workload=Workload(adjust=slowed, moves=[a_burst, a_crowd], wrap=in_any_deployment),
    controls=AT_THE_SAME_TIMES,
)
