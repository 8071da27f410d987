"""ASGI middleware, for FastAPI, Starlette or any other ASGI app. middleware.py has its logic."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, MutableMapping
from contextlib import AbstractAsyncContextManager, AsyncExitStack, nullcontext, suppress
from typing import Any

from .concurrency import AsyncConcurrencyLimiter, AsyncFleetShedder
from .layer import Decision
from .middleware import Exchange, Headers, Middleware, Refusal, takes_quota_headers
from .rate import AsyncLimiter
from .workers import WorkerShedder

Scope = MutableMapping[str, Any]
Message = MutableMapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_READ_AHEAD = 65536  # bytes of a waiting request's body
_MESSAGE_SIZE = 200  # bytes that a message takes apart from its body


class RateLimitMiddleware(Middleware):
    """It takes the async layers, and `user` and `rules` may be async."""

    _LAYERS = AsyncLimiter, AsyncConcurrencyLimiter, AsyncFleetShedder

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        async with AsyncExitStack() as slots:
            exchange = _Exchange(slots, receive, self.workers)
            try:
                outcome = await self._admit(scope, exchange)
            except _ClientGone:
                return
            if not isinstance(outcome, Refusal):
                await self.app(scope, exchange.receive, _adding(outcome, send))
                return
        status, headers, body = outcome
        await send({"type": "http.response.start", "status": status, "headers": _encoded(headers)})
        await send({"type": "http.response.body", "body": body})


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


def _encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode()) for name, value in headers]
