"""ASGI middleware, for FastAPI, Starlette or any other ASGI app. middleware.py has its logic."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, ExitStack, nullcontext, suppress
from typing import Any

from .concurrency import AsyncConcurrencyLimiter, AsyncFleetShedder
from .layer import Decision
from .middleware import Exchange, Middleware
from .rate import AsyncLimiter
from .responses import BodyMeter, Headers, Refusal, takes_quota_headers
from .workers import WorkerShedder

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_READ_AHEAD = 65536  # bytes of a waiting request's body
_MESSAGE_SIZE = 200  # bytes that a message takes apart from its body
_BODY_MESSAGES = {"http.response.body", "http.response.pathsend", "http.response.zerocopysend"}


class RateLimitMiddleware(Middleware[AsyncLimiter, AsyncConcurrencyLimiter, AsyncFleetShedder]):
    """It takes the async layers, and `user` and `rules` may be async."""

    _LAYERS = AsyncLimiter, AsyncConcurrencyLimiter, AsyncFleetShedder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        with ExitStack() as work:
            async with AsyncExitStack() as slots:
                exchange = _Exchange(slots, receive, self.workers)
                try:
                    outcome = await self._admit(scope, exchange, work)
                except _ClientGone:
                    return
                if not isinstance(outcome, Refusal):
                    if self.concurrency or self.fleet:
                        send = _releasing(slots, BodyMeter(scope["method"]), send)
                    await self.app(scope, exchange.receive, _adding(outcome, send))
                    return
        headers = _encoded(outcome.headers)
        await send({"type": "http.response.start", "status": outcome.status, "headers": headers})
        await send({"type": "http.response.body", "body": outcome.body_for(scope["method"])})


class _ClientGone(Exception):
    pass


class _Exchange(Exchange):
    def __init__(
        self, slots: AsyncExitStack, receive: Receive, workers: WorkerShedder | None
    ) -> None:
        self._slots, self._receive, self._workers = slots, receive, workers
        self._read_ahead: deque[Message] = deque()

    async def hold(self, slot: Any) -> Decision:
        if isinstance(slot, AbstractAsyncContextManager):
            decision: Decision = await self._slots.enter_async_context(slot)
        else:
            decision = self._slots.enter_context(slot)
        return decision

    async def sleep(self, seconds: float) -> None:
        """The only way to learn that the client has gone is to read past the request's body."""
        waiting = self._workers.waiting() if self._workers else nullcontext()
        with waiting, suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                size = 0
                while size < _READ_AHEAD:
                    message = await self._receive()
                    if message["type"] == "http.disconnect":
                        raise _ClientGone
                    self._read_ahead.append(message)
                    size += _MESSAGE_SIZE + len(message.get("body", b""))
                await asyncio.sleep(seconds)

    async def receive(self) -> Message:
        return self._read_ahead.popleft() if self._read_ahead else await self._receive()


def _adding(headers: Headers, send: Send) -> Send:
    async def send_with_headers(message: Message) -> None:
        if message["type"] == "http.response.start":
            own = list(message.get("headers", ()))
            if takes_quota_headers(message["status"], (name.decode("latin-1") for name, _ in own)):
                own += _encoded(headers)
            message = {**message, "headers": own}  # a copy, since the app may send its own again
        await send(message)

    return send_with_headers if headers else send


def _releasing(slots: AsyncExitStack, meter: BodyMeter, send: Send) -> Send:
    """Release the slots just before the client has its whole response. If they were released after
    it, the client's next request could find them still taken."""

    async def release_and_send(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = list(message.get("headers", ()))
            message = {**message, "headers": headers}
            decoded = [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]
            meter.start(message["status"], decoded)
        is_last = message["type"] in _BODY_MESSAGES and not message.get("more_body")
        if meter.is_complete_with(message.get("body", b"")) or is_last:
            await slots.aclose()
        await send(message)

    return release_and_send


def _encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers]
