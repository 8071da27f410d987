"""Requests that hold a place until they end. `slots` and `reserve` share this model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from ratetraps.search.events import Requests
from ratetraps.search.history import History, Outcome
from ratetraps.search.request import Ask
from ratetraps.subject.driver import Request, ServerDriver


@dataclass(frozen=True)
class Begin(Ask):
    request: str = "request"  # its id, to which `resolve` adds a number

    @property
    def lease(self) -> tuple[float, float]:
        """For how many seconds its place is surely held, and after how many it is surely free."""
        raise NotImplementedError

    def end(self, driver: ServerDriver) -> Request:
        raise NotImplementedError

    def resolve(self, number: int, accepted: Sequence[Ask]) -> Self:
        return replace(self, request=f"{self.request}{number}")


@dataclass(frozen=True, kw_only=True)
class End(Ask):
    """Ends a running request that has the same user as `of`, on the server that began it."""

    of: Begin
    which: int = 0  # an index, the oldest first
    decides = False

    def resolve(self, number: int, accepted: Sequence[Ask]) -> Self | None:
        ended = {ask.of for ask in accepted if isinstance(ask, End)}
        running = [a for a in accepted if isinstance(a, Begin) and a not in ended]
        running = [ask for ask in running if ask.user == self.of.user]
        if not -len(running) <= self.which < len(running):
            return None
        return replace(self, of=running[self.which], server=running[self.which].server)

    def start(self, driver: ServerDriver) -> Request:
        return self.of.end(driver)


def end(ask: Begin, which: int = 0, count: int = 1) -> Requests:
    return Requests(End(of=ask, which=which), count)


def running(history: History) -> Iterator[tuple[Outcome, list[Ask], list[Ask]]]:
    """Each request that asks for a place, with the others that surely hold one, and that may."""
    ends = {o.ask.of: o for o in history.outcomes if isinstance(o.ask, End)}
    holders = [(o.ask, o) for o in history.outcomes if isinstance(o.ask, Begin) and not o.refused]
    earlier = 0  # how many of the holders have been answered
    for now in (outcome for outcome in history.outcomes if outcome.ask.decides):
        surely: list[Ask] = [
            ask
            for ask, began in holders[:earlier]
            if began.admitted and now.ended - began.started < ask.lease[0]
            if ask not in ends or ends[ask].started > now.ended
        ]
        maybe: list[Ask] = [
            ask
            for ask, began in holders
            if began.started <= now.ended and now.started - began.ended < ask.lease[1]
            if ask not in ends or ends[ask].ended >= now.started
        ]
        yield now, surely, maybe
        earlier += not now.refused
