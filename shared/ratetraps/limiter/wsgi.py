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
from .middleware import Exchange, Middleware
from .rate import Limiter
from .responses import BodyMeter, Headers, Refusal, takes_quota_headers

T = TypeVar("T")


class WSGIRateLimitMiddleware(Middleware[Limiter, ConcurrencyLimiter, FleetShedder]):
    """It takes the blocking layers."""

    _LAYERS = Limiter, ConcurrencyLimiter, FleetShedder

    def __post_init__(self) -> None:
        super().__post_init__()
        if inspect.iscoroutinefunction(self.user) or inspect.iscoroutinefunction(self.rules):
            raise TypeError("under WSGI, user and rules cannot be async")

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        method = environ["REQUEST_METHOD"]
        with ExitStack() as work:
            slots = work.enter_context(ExitStack())
            outcome = _run(self._admit(environ, _Exchange(slots), work))
            if not isinstance(outcome, Refusal):
                start_response = _adding(outcome, start_response)
                if not (self.workers or self.concurrency or self.fleet):
                    # The body stays as it is, so that the server can still send a file directly.
                    body: Iterable[bytes] = self.app(environ, start_response)
                    return body
                releaser = _Releaser(slots, BodyMeter(method), start_response)
                body = self.app(environ, releaser.start_response)
                if hasattr(body, "close"):
                    work.callback(body.close)
                return _Response(releaser.chunks(body), work.pop_all())
        start_response(f"{outcome.status} {HTTPStatus(outcome.status).phrase}", outcome.headers)
        return [outcome.body_for(method)]


class _Exchange(Exchange):
    def __init__(self, slots: ExitStack) -> None:
        self._slots = slots

    async def hold(self, slot: Any) -> Decision:
        decision: Decision = self._slots.enter_context(slot)
        return decision

    async def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class _Releaser:
    """Releases the slots just before the client has its whole response. If they were released after
    it, the client's next request could find them still taken."""

    def __init__(self, slots: ExitStack, meter: BodyMeter, start_response: StartResponse) -> None:
        self._slots, self._meter, self._start_response = slots, meter, start_response

    def start_response(self, status: str, headers: Headers, exc_info: Any = None) -> Any:
        self._meter.start(int(status[:3]), headers)
        write = self._start_response(status, headers, exc_info)
        return lambda chunk: write(self._before_sending(chunk))

    def chunks(self, body: Iterable[bytes]) -> Iterator[bytes]:
        yield from map(self._before_sending, body)
        self._slots.close()  # with no Content-Length, the server marks the end only after this

    def _before_sending(self, chunk: bytes) -> bytes:
        if self._meter.is_complete_with(chunk):
            self._slots.close()
        return chunk


class _Response:
    """Ends the request's work when the body has been read, or when the server closes it."""

    def __init__(self, chunks: Iterator[bytes], work: ExitStack) -> None:
        self._chunks, self.close = chunks, work.close

    def __iter__(self) -> Iterator[bytes]:
        yield from self._chunks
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
