"""Requests that hold a place until they end. `slots` and `reserve` share this model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Self

from ratetraps.search.crowd import InEveryOrder
from ratetraps.search.events import Send
from ratetraps.search.history import History, Outcome
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import Rate

# A common start for ids, which then differ only after their first 97 characters.
LONG_ID = "4bf92f3577b34da6a3ce929d0e0e4736" * 3 + ":"


@dataclass(frozen=True)
class Begin(Request):
    id: str = "request"  # `resolve` adds a number to it

    @property
    def lease(self) -> tuple[float, float]:
        """For how many seconds its place is surely held, and after how many it is surely free."""
        raise NotImplementedError

    def end(self, driver: ServerDriver) -> PendingRequest:
        raise NotImplementedError

    def resolve(self, number: int, accepted: Sequence[Request]) -> Self:
        return replace(self, id=f"{self.id}{number}")


@dataclass(frozen=True, kw_only=True)
class End(Request):
    """Ends a running request that has the same user as `of`, on the server that began it."""

    of: Begin
    which: int = 0  # an index, the oldest first
    decides = False

    def resolve(self, number: int, accepted: Sequence[Request]) -> Self | None:
        ended = {request.of for request in accepted if isinstance(request, End)}
        running = [a for a in accepted if isinstance(a, Begin) and a not in ended]
        running = [request for request in running if request.user == self.of.user]
        if not -len(running) <= self.which < len(running):
            return None
        return replace(self, of=running[self.which], server=running[self.which].server)

    def start(self, driver: ServerDriver) -> PendingRequest:
        return self.of.end(driver)


def end(request: Begin, which: int = 0, count: int = 1) -> Send:
    return Send(End(of=request, which=which), count)


def an_end_at_the_same_time(traffic: Traffic) -> Scenarios:
    """One request ends while another begins, or while another ends. Both changes must last,
    whether one, some or all of the places are taken."""
    request = traffic.request(Rate(3, 30))
    assert isinstance(request, Begin)
    for taken, other in product((1, 2, 3), (request.on(1), End(of=request, which=1))):
        both = InEveryOrder([End(of=request), other], preemptions=1)
        yield Scenario([Send(request, taken, servers=2), both, drain(request)])


def running(history: History) -> Iterator[tuple[Outcome, list[Request], list[Request]]]:
    """Gives each request that asks for a place, with two lists. The first has the other requests
    that surely hold a place at that time. The second has all that may hold one."""
    ends = {o.request.of: o for o in history.outcomes if isinstance(o.request, End)}
    holders = [
        (o.request, o) for o in history.outcomes if isinstance(o.request, Begin) and not o.refused
    ]
    earlier = 0  # how many of the holders have been answered
    for now in (outcome for outcome in history.outcomes if outcome.request.decides):
        surely: list[Request] = [
            request
            for request, began in holders[:earlier]
            if began.admitted and now.ended - began.started < request.lease[0]
            if request not in ends or ends[request].started > now.ended
            if not _has_died(began, now.ended, history)
            if not _had_late_timers(began, now, history)
        ]
        maybe: list[Request] = [
            request
            for request, began in holders
            if began.started <= now.ended
            if request not in ends or ends[request].ended >= now.started
            if now.started - began.ended < request.lease[1] or _had_late_timers(began, now, history)
        ]
        yield now, surely, maybe
        earlier += not now.refused


def _has_died(began: Outcome, by: float, history: History) -> bool:
    """A dead request's place may be free at once, as with a short lease that was being renewed."""
    return any(
        request.server == began.request.server and began.started <= time <= by
        for request, time in history.deaths
    )


def _had_late_timers(began: Outcome, now: Outcome, history: History) -> bool:
    """The lab has fired timers late, while the request's server was alive. If a timer renews the
    place, the place may have run out early. It may also be renewed for too long."""
    return any(
        began.started < time <= now.ended and not _has_died(began, time, history)
        for time in history.late_timers
    )
