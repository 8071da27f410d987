"""WSGI middleware, for Flask, Django or any other WSGI app. middleware.py has its logic."""

import inspect
import time
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import ExitStack
from http import HTTPStatus
from typing import Any, TypeVar
from wsgiref.types import StartResponse, WSGIEnvironment

from .concurrency import ConcurrencyLimiter, FleetShedder
from .layer import Decision
from .middleware import Exchange, Headers, Middleware, Refusal, takes_quota_headers
from .rate import Limiter

T = TypeVar("T")


class WSGIRateLimitMiddleware(Middleware):
    """It takes the blocking layers."""

    _LAYERS = Limiter, ConcurrencyLimiter, FleetShedder

    def __post_init__(self) -> None:
        super().__post_init__()
        if inspect.iscoroutinefunction(self.user) or inspect.iscoroutinefunction(self.rules):
            raise TypeError("under WSGI, user and rules cannot be async")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        with ExitStack() as slots:
            outcome = _run(self._admit(environ, _Exchange(slots)))
            if not isinstance(outcome, Refusal):
                body: Iterable[bytes] = self.app(environ, _adding(outcome, start_response))
                if not (self.workers or self.concurrency or self.fleet):
                    return body  # as it is, so that the server can still send a file directly
                if hasattr(body, "close"):
                    slots.callback(body.close)
                return _Response(body, slots.pop_all())
        start_response(f"{outcome.status} {HTTPStatus(outcome.status).phrase}", outcome.headers)
        return [outcome.body]


class _Exchange(Exchange):
    def __init__(self, slots: ExitStack) -> None:
        self._slots = slots

    async def hold(self, slot: Any) -> Decision:
        decision: Decision = self._slots.enter_context(slot)
        return decision

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class _Response:
    """Holds the slots until the body has been read, or the server closes it."""

    def __init__(self, body: Iterable[bytes], slots: ExitStack) -> None:
        self._body, self.close = body, slots.close

    def __iter__(self) -> Iterator[bytes]:
        # Not `yield from`, which could close the body a second time.
        for chunk in self._body:  # noqa: UP028
            yield chunk
        self.close()


def _run(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as done:
        result: T = done.value
        return result
    coroutine.close()
    raise TypeError("under WSGI, user and rules cannot be async")


def _adding(headers: Headers, start_response: StartResponse) -> StartResponse:
    def start_with_headers(status: str, own: Headers, exc_info: Any = None) -> Any:
        if takes_quota_headers(int(status[:3]), (name for name, _ in own)):
            own = [*own, *headers]
        return start_response(status, own, exc_info)

    return start_with_headers
