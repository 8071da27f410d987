"""Does for a WSGI app what a threaded server would, with no socket."""

import io
import sys
from typing import Any
from urllib.parse import unquote
from wsgiref.types import WSGIApplication, WSGIEnvironment

from ratetraps.host.python.results import response
from ratetraps.protocol import HttpRequest, HttpResponse


class WsgiServer:
    def __init__(self, app: WSGIApplication) -> None:
        self._app = app

    def start(self, _url: str) -> None:
        """WSGI has no start-up."""

    def request(self, _client: None, request: HttpRequest) -> HttpResponse:
        started: list[tuple[int, list[tuple[str, str]]]] = []

        def start_response(status: str, headers: list[tuple[str, str]], *_: Any, **__: Any) -> Any:
            started.append((int(status[:3]), headers))
            return lambda data: None

        body = self._app(_environ(request), start_response)
        try:
            for _ in body:
                pass
        finally:
            if hasattr(body, "close"):
                body.close()
        if not started:
            raise RuntimeError("the app returns without a response")
        return response(request, *started[-1])


def _environ(request: HttpRequest) -> WSGIEnvironment:
    path, _, query = request["target"].partition("?")
    environ = {
        "REQUEST_METHOD": request["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote(path, "latin-1"),
        "QUERY_STRING": query,
        "REMOTE_ADDR": request["address"],
        "REMOTE_PORT": str(request["port"]),
        "SERVER_NAME": "localhost",
        "SERVER_PORT": "80",
        "SERVER_PROTOCOL": "HTTP/1.1",
        "wsgi.version": (1, 0),
        "wsgi.url_scheme": "http",
        "wsgi.input": io.BytesIO(request["body"].encode("latin-1")),
        "wsgi.errors": sys.stderr,
        "wsgi.multithread": True,
        "wsgi.multiprocess": True,
        "wsgi.run_once": False,
    }
    for name, value in request["headers"].items():
        prefix = "" if name in ("content-type", "content-length") else "HTTP_"
        environ[prefix + name.upper().replace("-", "_")] = value
    return environ
