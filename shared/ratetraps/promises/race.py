"""The promise about requests that run at the same time, in one server or in several."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken, count, must_answer
from ratetraps.promises.driver import Request, ServerDriver, first_wrong
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, Rate
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Finding,
    History,
    Pause,
    Requests,
    Scenario,
    Search,
    StartServer,
    Traffic,
)
from ratetraps.promises.search.rules import COUNTING_RULES
from ratetraps.promises.search.traffic import drain, rest
from ratetraps.promises.subject import Subject

SLOW = Rate(4, 3600)  # or a sleep would earn the token that it overspends
MAX_WAIT_SECONDS = 5


class Race(NamedTuple):
    servers: str  # that of each request: AB is two servers, and AA is two requests in one
    left: int | None  # ana's tokens before the race; None if Redis has never seen her
    rest: int | None = None  # then wait this many periods, and a token and a half
    apart: float = 0  # seconds between the requests, so that a later one can overtake
    lead: int = 0  # turns that the first request takes before the others begin
    users: tuple[str, ...] = ("ana", "ana", "ana")  # of each request. Others are new users


RACES = [
    Race("AB", left=1, apart=0.002),
    Race("AB", left=None),
    Race("AB", left=3),
    Race("AB", left=0, rest=0),
    Race("AB", left=0, rest=1),
    Race("ABC", left=2),
    Race("AA", left=0, users=("ana", "cam")),
    Race("AA", left=1, users=("cam", "ana")),
    Race("AA", left=1),
    Race("AA", left=None),
    *(
        Race("AA", left=1, lead=turns, users=("ana", other))
        for turns in (1, 2)
        for other in ("ana", "cam")
    ),
]
# All orders are out of reach. Two servers get the deepest search, since most races show there.
PREEMPTIONS = {"AB": 2, "ABC": 1, "AA": 1}


def race(lab: Lab, impl: Subject) -> str:
    """In every order, requests that come at once get what there is, and what is left adds up.
    They may be in several servers, or in the threads or tasks of one."""
    rate = impl.rate(SLOW)
    for case in lab.each(RACES):
        users = case.users[: len(case.servers)]
        tokens = dict.fromkeys(users, rate.limit)
        if case.rest is not None:  # what a rest earns depends on the algorithm, so ask it
            tokens["ana"] = min(rate.limit, _prepare(lab, impl.server(rate), case).drain("ana"))
        elif case.left is not None:
            tokens["ana"] = min(case.left, rate.limit)
        for order in lab.every_order(PREEMPTIONS[case.servers]):
            servers = {name: impl.server(rate) for name in dict.fromkeys(case.servers)}
            a, began = _prepare(lab, servers["A"], case), lab.now
            requests = _start(lab, [servers[name] for name in case.servers], case)
            with must_answer(f"with {len(users)} requests at once"):
                order.run()
            for user, left in tokens.items():
                own = [request for request, who in zip(requests, users, strict=True) if who == user]
                _expect_exact(a, user, own, left, began, named=len(tokens) > 1)
    return f"{lab.orders_tried} orders, within and across servers"


def _prepare(lab: Lab, a: ServerDriver, case: Race) -> ServerDriver:
    if case.left is None or case.left >= a.rate.limit:
        with lab.trace.folded():
            a.ask("ben")  # loads any script, which is no part of the race
    else:
        a.spend("ana", a.rate.limit - case.left)
    if case.rest is not None:
        lab.wait(case.rest * a.rate.period + 1.5 * a.rate.interval)
    return a


def _start(lab: Lab, servers: list[ServerDriver], case: Race) -> list[Request]:
    requests = []
    if case.apart or case.lead:
        requests.append(servers[0].start(case.users[0]))
        servers[0].advance(case.lead)
        lab.wait(case.apart)
    with lab.at_once():
        pairs = list(zip(servers, case.users, strict=False))[len(requests) :]
        return requests + [server.start(user) for server, user in pairs]


def _expect_exact(
    a: ServerDriver, user: str, requests: list[Request], tokens: int, began: float, *, named: bool
) -> None:
    admitted, due = sum(request.admitted for request in requests), min(len(requests), tokens)
    told = f"{count(admitted, 'request')} admitted with {count(tokens, 'token')} left"
    told = f"for {user}, {told}" if named else told
    most = tokens + a.rate.earned_meanwhile(a.lab.now - began)
    a.lab.trace.allow(user, began, admitted, least=due, most=most)
    if admitted < due:
        raise Broken(f"{told}, where {due} must be", at=first_wrong(requests, due))
    if admitted > most:
        raise Broken(told, at=first_wrong(requests, due))
    later, left = a.drain(user), max(0, tokens - admitted)
    most = tokens + a.rate.earned_meanwhile(a.lab.now - began)
    a.lab.trace.allow(user, began, admitted + later, least=tokens, most=most)
    if not tokens <= admitted + later <= most:
        raise Broken(
            f"{told}, and then {later} more, where {left} are due", at=first_wrong(a.requests, left)
        )


def crowd_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    def crowd(ask: Ask, size: int, servers: int) -> list[Ask]:
        return [replace(ask, server=number % servers) for number in range(size)]

    def leave(ask: Ask, tokens: int) -> Requests:
        return Requests(ask, max(0, ask.rate.limit - tokens))

    # More requests than tokens, and behind them another user's.
    ask = traffic.ask(Rate(12, DAY))
    both = Crowd(crowd(ask, 30, 3) + crowd(replace(ask, user="cam"), 3, 3))
    yield Scenario([leave(ask, 12), both, drain(ask, 0)])

    # Tokens for all, so each must get one. The loser has a server to itself.
    ask = traffic.ask(Rate(54, DAY))
    rivals = [replace(rival, server=rival.server + 1) for rival in crowd(ask, 49, 2)]
    warm = Requests(ask, 3, servers=3)
    yield Scenario([warm, Crowd([ask, *rivals], "one loses every conflict"), drain(ask, 0)])

    # One process, with users who have different limits.
    users = [traffic.ask(Rate(limit, DAY), f"user{limit}") for limit in (1, 3, 12, 20)]
    yield Scenario([Crowd(users * 12), *(drain(user, 0) for user in users)])

    # Workers forked from one parent, and a quota that is coming back.
    ask, forks = traffic.ask(Rate(6, DAY)), [StartServer(n, forked=True) for n in range(2)]
    together = Crowd(crowd(ask, 8, 2), "shuffled")
    yield Scenario([*forks, leave(ask, 6), together, rest(ask), leave(ask, 6), together])
    refill = Pause(ask.rate.period + 1.5 * ask.rate.interval)
    yield Scenario([drain(ask, 0), refill, together, drain(ask, 0)])

    # The first to spend from a refilled quota writes back the very count that the others read.
    yield Scenario([Requests(ask), Pause(1.5 * ask.rate.interval), Crowd(crowd(ask, 10, 2))])

    # Far from the limit a limiter may take less care, but each request must still be counted.
    ask = traffic.ask(Rate(115, DAY))
    yield Scenario([Requests(ask, 2, servers=2), Crowd(crowd(ask, 6, 2)), drain(ask, 0)])


def waits_are_short(history: History) -> Iterator[Finding]:
    for outcome in history.outcomes:
        if (waited := outcome.ended - outcome.started) > MAX_WAIT_SECONDS:
            yield Finding(
                f"a request in a crowd waits {waited:.3g} s while Redis is well, "
                f"where {MAX_WAIT_SECONDS} s is allowed",
                outcome,
            )


RACE_SEARCH = Search(
    crowd_scenarios, [*COUNTING_RULES, waits_are_short], control=True, if_unanswered="broken"
)
RACE = Promise(race, (RACE_SEARCH,))
