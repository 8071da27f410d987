"""Does for an ASGI app what uvicorn would, with no socket: the lifespan, and then requests."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import unquote

from ratetraps.host.python.results import response
from ratetraps.protocol import HttpRequest, HttpResponse

Message = dict[str, Any]
_VERSION = {"version": "3.0", "spec_version": "2.3"}


class AsgiServer:
    def __init__(self, app: Callable[..., Awaitable[None]]) -> None:
        self._app = app
        self._state: dict[str, Any] = {}
        self._tasks: set[asyncio.Future[None]] = set()  # a loop holds its tasks only weakly

    async def start(self, _url: str) -> None:
        answers: list[Message] = []
        answered, inbox = asyncio.Event(), asyncio.Queue[Message]()
        inbox.put_nowait({"type": "lifespan.startup"})

        async def send(message: Message) -> None:
            answers.append(message)
            answered.set()

        scope = {"type": "lifespan", "asgi": _VERSION, "state": self._state}
        task = await self._run_until(answered, scope, inbox.get, send)
        error = task.exception() if task.done() else None
        # An app that ends without an answer has no lifespan, which the specification allows.
        if answers and answers[0]["type"] == "lifespan.startup.failed":
            raise error or RuntimeError(f"the lifespan failed: {answers[0].get('message', '')}")

    async def request(self, _client: None, request: HttpRequest) -> HttpResponse:
        """Ends with the response, as for a client. Work that follows it goes on meanwhile."""
        start: Message = {}
        answered, inbox = asyncio.Event(), asyncio.Queue[Message]()
        inbox.put_nowait({"type": "http.request", "body": request["body"].encode("latin-1")})

        async def send(message: Message) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            elif not message.get("more_body"):
                inbox.put_nowait({"type": "http.disconnect"})
                if start["status"] != 500:  # after a 500, frameworks raise its cause
                    answered.set()

        task = await self._run_until(answered, self._scope(request), inbox.get, send)
        if not answered.is_set():
            task.result()
        if not start:
            raise RuntimeError("the app returns without a response")
        headers = [(n.decode("latin-1"), v.decode("latin-1")) for n, v in start.get("headers", ())]
        return response(request, start["status"], headers)

    async def _run_until(self, answered: asyncio.Event, *args: Any) -> asyncio.Future[None]:
        """Call the app, and wait until it has answered or ended."""

        async def run() -> None:
            await self._app(*args)

        task = asyncio.create_task(run())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        waiting = asyncio.create_task(answered.wait())
        await asyncio.wait([task, waiting], return_when=asyncio.FIRST_COMPLETED)
        waiting.cancel()
        return task

    def _scope(self, request: HttpRequest) -> Message:
        path, _, query = request["target"].partition("?")
        return {
            "type": "http",
            "asgi": _VERSION,
            "http_version": "1.1",
            "method": request["method"],
            "scheme": "http",
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "root_path": "",
            "headers": [(n.encode(), v.encode("latin-1")) for n, v in request["headers"].items()],
            "client": (request["address"], request["port"]),
            "server": ("localhost", 80),
            "state": dict(self._state),
        }
