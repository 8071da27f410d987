"""What the ASGI and the WSGI middleware share: the order of the layers, and the responses.

The logic is written once, as a coroutine. Under WSGI nothing that it awaits ever suspends, so it
runs to its end without an event loop.
"""

import inspect
import json
import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, NamedTuple, TypeVar

from .concurrency import (
    AsyncConcurrencyLimiter,
    AsyncFleetShedder,
    ConcurrencyLimiter,
    FleetShedder,
)
from .layer import ALLOWED, Decision
from .rate import AsyncLimiter, Limiter, Rules
from .remote import Remote
from .workers import Priority, WorkerShedder

T = TypeVar("T")
Headers = list[tuple[str, str]]

# 429 says that the client asked too much, and 503 that the fault is the service's.
_TOO_FAST = 429, "Too many requests. Slow down, and try again later."
_TOO_MANY = 429, "Too many requests at once. Wait for one of yours to finish."
_TOO_COSTLY = 429, "This request costs more than your whole quota."
_OVERLOADED = 503, "The service is overloaded. Try again later."
_UNCHECKED = 503, "The service cannot check your quota. Try again later."


class Refusal(NamedTuple):
    status: int
    headers: Headers
    body: bytes


class Exchange(ABC):
    """What one request needs from its protocol."""

    @abstractmethod
    async def hold(self, slot: Any) -> Decision:
        """Enter a layer's slot, and keep it until the response has ended."""

    @abstractmethod
    async def sleep(self, seconds: float) -> None: ...


def by_method(request: Any) -> Priority:
    method = request.get("REQUEST_METHOD") or request["method"]
    return Priority.GET if method in ("GET", "HEAD", "OPTIONS") else Priority.POST


@dataclass(eq=False)
class Middleware:
    """The functions are given the ASGI scope or the WSGI environ. When `user` gives None, the
    request is exempt from the layers that go by user. Give only the layers that you want."""

    _LAYERS: ClassVar[tuple[type, type, type]]  # what rate, concurrency and fleet must be

    app: Callable[..., Any]
    _: KW_ONLY
    user: Callable[[Any], str | Awaitable[str | None] | None]
    rate: Limiter | AsyncLimiter | None = None
    concurrency: ConcurrencyLimiter | AsyncConcurrencyLimiter | None = None
    fleet: FleetShedder | AsyncFleetShedder | None = None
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

    async def _admit(self, request: Any, exchange: Exchange) -> Refusal | Headers:
        """A refusal, or the headers for the app's response.

        The fleet comes last, so that a user who is over a limit of their own, or is waiting in a
        queue, takes no room from anybody else. If the fleet then sheds, the charge is refunded.
        """
        priority = self.priority(request)
        if self.workers and not (shed := await exchange.hold(self.workers.slot(priority))):
            return _refusal(shed, _OVERLOADED)

        user = await _result(self.user(request))
        if self.concurrency and user is not None:
            slot = await exchange.hold(self.concurrency.slot(user))
            if not slot:
                return _refusal(slot, _TOO_MANY, self.concurrency)

        decision, cost, rules = ALLOWED, 1, None
        if self.rate and user is not None:
            cost = self.cost(request) if self.cost else 1
            rules = await _result(self.rules(request)) if self.rules else None
            if rules not in ([], ()):
                decision = await _result(self.rate.hit(user, cost, rules=rules))
            if not decision:
                return _refusal(decision, _TOO_FAST, self.rate)
            if decision.wait:
                await exchange.sleep(decision.wait)

        if self.fleet:
            slot = await exchange.hold(self.fleet.slot(critical=priority is Priority.CRITICAL))
            if not slot:
                charged = decision is not ALLOWED and not decision.would_refuse
                if charged and self.rate and user is not None:
                    await _result(self.rate.refund(user, cost, rules=rules))
                return _refusal(slot, _OVERLOADED, self.fleet)
        return _quota_headers(decision)


async def _result(value: T | Awaitable[T]) -> T:
    return await value if inspect.isawaitable(value) else value


def takes_quota_headers(status: int, header_names: Iterable[str]) -> bool:
    """Not if a limiter further in has spoken. Its 429 must not say that requests remain."""
    return status != 429 and not any(n.lower().startswith("x-ratelimit-") for n in header_names)


def _quota_headers(decision: Decision) -> Headers:
    if decision.dark or decision.without_redis or not decision.limit:
        return []
    # The reset is in seconds from now. A Unix time would mix Redis's clock with this server's.
    return [
        ("x-ratelimit-limit", str(decision.limit)),
        ("x-ratelimit-remaining", str(decision.remaining)),
        ("x-ratelimit-reset", str(math.ceil(decision.reset_after))),
    ]


def _refusal(decision: Decision, reason: tuple[int, str], layer: Remote | None = None) -> Refusal:
    headers = _quota_headers(decision) if reason is _TOO_FAST else []
    if decision.retry_after == math.inf:
        reason = _TOO_COSTLY
    else:
        if decision.without_redis and layer and not layer.fail_open:
            reason = _UNCHECKED
        # Rounded up, or a client that obeys it comes back too soon.
        headers.append(("retry-after", str(max(1, math.ceil(decision.retry_after)))))
    status, detail = reason
    body = json.dumps({"detail": detail}).encode()
    headers += [("content-type", "application/json"), ("content-length", str(len(body)))]
    return Refusal(status, headers, body)
