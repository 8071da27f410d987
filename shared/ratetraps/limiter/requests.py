"""Reads an ASGI scope and a WSGI environ in the same way."""

from collections.abc import Mapping
from typing import Any

Request = Mapping[str, Any]


def is_wsgi(request: Request) -> bool:
    return "REQUEST_METHOD" in request


def method_of(request: Request) -> str:
    return str(request["REQUEST_METHOD" if is_wsgi(request) else "method"])


def header_of(request: Request, name: str) -> str:
    """The values of all the header's lines, with commas between them. `name` is in lower case."""
    if is_wsgi(request):
        variable = name.upper().replace("-", "_")
        return str(request.get(variable if name == "content-length" else f"HTTP_{variable}", ""))
    wanted = name.encode()
    lines = (value for found, value in request.get("headers", ()) if found.lower() == wanted)
    return b",".join(lines).decode("latin-1")
