"""The promise about requests that run at the same time, in one server or in several."""

from typing import NamedTuple

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken, count, must_answer
from ratetraps.promises.driver import Request, ServerDriver, first_wrong
from ratetraps.promises.rate import Rate
from ratetraps.promises.subject import Subject

SLOW = Rate(4, 3600)  # or a sleep would earn the token that it overspends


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
# All orders of three requests are out of reach. Each of these bounds finds bugs the other misses.
PREEMPTIONS = {2: 2, 3: 1}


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
        for order in lab.every_order(PREEMPTIONS[len(users)]):
            servers = {name: impl.server(rate) for name in dict.fromkeys(case.servers)}
            a, began = _prepare(lab, servers["A"], case), lab.now
            requests = _start(lab, [servers[name] for name in case.servers], case)
            with must_answer(f"with {len(users)} requests at once"):
                order.run()
            for user, left in tokens.items():
                own = [request for request, who in zip(requests, users, strict=True) if who == user]
                _expect_exact(a, user, own, left, began, named=len(tokens) > 1)
    return f"{lab.orders_tried} orders, in one server and in several"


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
    if admitted < due:
        raise Broken(f"{told}, where {due} must be", at=first_wrong(requests, due))
    if admitted > tokens + a.rate.earned_meanwhile(a.lab.now - began):
        raise Broken(told, at=first_wrong(requests, due))
    later, rest = a.drain(user), max(0, tokens - admitted)
    if not 0 <= admitted + later - tokens <= a.rate.earned_meanwhile(a.lab.now - began):
        raise Broken(
            f"{told}, and then {later} more, where {rest} are due", at=first_wrong(a.requests, rest)
        )
