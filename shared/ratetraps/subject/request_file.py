"""A user's Python file that builds each HTTP request, as for `audit --request`."""

import json
import runpy
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from ratetraps.lab import CannotJudge

_TYPES: dict[str, tuple[type, ...]] = {
    "method": (str,),
    "path": (str,),
    "headers": (dict,),
    "body": (str, bytes, dict, list),
}


def parts_for(user: str, path: Path) -> dict[str, Any]:
    """Any of the method, the path, the headers and the body. A body comes back as text."""
    request = _load(path)
    try:
        parts = request(user)
    except Exception as error:
        raise CannotJudge(f"{path.name}: request({user[:30]!r}) raises {_words(error)}") from None
    if not isinstance(parts, dict):
        raise CannotJudge(f"{path.name}: request() must return a dict, with {', '.join(_TYPES)}")
    for name, value in parts.items():
        if name not in _TYPES:
            raise CannotJudge(f"{path.name}: {name!r} is none of {', '.join(_TYPES)}")
        if not isinstance(value, _TYPES[name]):
            kinds = " or ".join(kind.__name__ for kind in _TYPES[name])
            raise CannotJudge(f"{path.name}: the {name} must be a {kinds}")
    headers = {str(name): str(value) for name, value in parts.get("headers", {}).items()}
    body = {"body": _as_text(parts["body"])} if "body" in parts else {}
    return parts | {"headers": headers} | body


def _as_text(body: object) -> str:
    if isinstance(body, bytes):
        return body.decode(errors="surrogateescape")
    return body if isinstance(body, str) else json.dumps(body, default=str)


@cache
def _load(path: Path) -> Callable[[str], object]:
    """As when Python runs a script, the file can import its neighbours."""
    sys.path.append(str(path.absolute().parent))
    try:
        request: Callable[[str], object] | None = runpy.run_path(str(path)).get("request")
    except (Exception, SystemExit) as error:
        raise CannotJudge(f"cannot load {path}: {_words(error)}") from None
    if not callable(request):
        raise CannotJudge(f"{path.name} must define request(user)")
    return request


def _words(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
