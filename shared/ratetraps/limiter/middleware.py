"""What the ASGI and the WSGI middleware share: their arguments, and the order of the layers.

The logic is written once, as a coroutine. Under WSGI nothing that it awaits ever suspends, so it
runs to its end without an event loop.
"""

import inspect
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Generic, TypeVar

from .concurrency import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    ConcurrencyLimiter,
    FleetShedder,
)
from .layer import ALLOWED, Decision
from .preflight import is_preflight, preflight_rules
from .rate import AsyncLimiter, Limiter, Rules
from .requests import method_of
from .responses import OVERLOADED, TOO_FAST, TOO_MANY, Headers, Refusal, quota_headers, refusal
from .workers import Priority, WorkerShedder

T = TypeVar("T")
Rate = TypeVar("Rate", bound=Limiter | AsyncLimiter)
Concurrency = TypeVar("Concurrency", bound=ConcurrencyLimiter | AsyncConcurrencyLimiter)
Fleet = TypeVar("Fleet", bound=FleetShedder | AsyncFleetShedder)


class Exchange(ABC):
    """What one request needs from its protocol."""

    @abstractmethod
    async def hold(self, slot: Any) -> Decision:
        """Enter a layer's slot, and keep it until just before the response is complete."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...


def by_method(request: Any) -> Priority:
    return Priority.GET if method_of(request) in ("GET", "HEAD", "OPTIONS") else Priority.POST


@dataclass(eq=False)
class Middleware(Generic[Rate, Concurrency, Fleet]):
    """The functions are given the ASGI scope or the WSGI environ. When `user` gives None, the
    request is exempt from the layers that go by user. Give only the layers that you want."""

    _LAYERS: ClassVar[tuple[type, type, type]]  # what rate, concurrency and fleet must be

    app: Callable[..., Any]
    _: KW_ONLY
    user: Callable[[Any], str | Awaitable[str | None] | None]
    rate: Rate | None = None
    concurrency: Concurrency | None = None
    fleet: Fleet | None = None
    workers: WorkerShedder | None = None
    priority: Callable[[Any], Priority] = by_method
    cost: Callable[[Any], int] | None = None
    rules: Callable[[Any], Rules | Awaitable[Rules]] | None = None

    def __post_init__(self) -> None:
        layers = self.rate, self.concurrency, self.fleet
        for layer, kind in zip(layers, self._LAYERS, strict=True):
            if layer and not isinstance(layer, kind):
                raise TypeError(f"the middleware needs {kind.__name__}, not {type(layer).__name__}")
        if self.rules and not self.rate:
            raise TypeError("rules needs a limiter to apply them: give rate too")

    async def _admit(self, request: Any, exchange: Exchange, work: ExitStack) -> Refusal | Headers:
        """A refusal, or the headers for the app's response. `work` lasts until the app has ended.

        The fleet comes last, so that a user who is over a limit of their own, or is waiting in a
        queue, takes no room from anybody else. If the fleet then sheds, the charge is refunded.
        """
        priority = self.priority(request)
        if self.workers and not (shed := work.enter_context(self.workers.slot(priority))):
            return refusal(shed, OVERLOADED)

        user = await _result(self.user(request))
        preflight = self.rate is not None and is_preflight(request)
        if self.concurrency and user is not None and not preflight:
            slot = await exchange.hold(self.concurrency.slot(user))
            if not slot:
                return refusal(slot, TOO_MANY, fail_open=self.concurrency.fail_open)

        decision, quota = ALLOWED, Headers()
        if self.rate and user is not None:
            chosen = await _result(self.rules(request)) if self.rules else None
            rules = self.rate.rules if chosen is None else chosen
            if rules not in ([], ()):
                if preflight:
                    decision = await _result(self.rate.hit(user, rules=preflight_rules(rules)))
                else:
                    cost = self.cost(request) if self.cost else 1
                    decision = await _result(self.rate.hit(user, cost, rules=chosen))
                    quota = quota_headers(decision, rules)
            if not decision:
                return refusal(decision, TOO_FAST, fail_open=self.rate.fail_open, quota=quota)
            if decision.wait:
                await exchange.sleep(decision.wait)

        if self.fleet:
            slot = await exchange.hold(self.fleet.slot(critical=priority is Priority.CRITICAL))
            if not slot:
                if self.rate:
                    await _result(self.rate.refund(decision))
                return refusal(slot, OVERLOADED, fail_open=self.fleet.fail_open)
        return quota


async def _result(value: T | Awaitable[T]) -> T:
    return await value if inspect.isawaitable(value) else value
