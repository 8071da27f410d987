"""Turns what a function returned or raised into a message for the lab."""

import builtins
import json
import traceback
from typing import Any

from ratetraps.host.python import output
from ratetraps.host.python.channel import Frames, channel
from ratetraps.protocol import MAX_TEXT, Error, HttpRequest, HttpResponse, Result


class ServerError(Exception):
    """An app has answered with a 5xx."""


def response(request: HttpRequest, status: int, headers: list[tuple[str, str]]) -> HttpResponse:
    if status >= 500 and status != request["refused"]:
        # Flask and Django catch an exception, log it, and answer 500.
        raise output.logged_exception() or ServerError(f"the app answers {status}")
    return {"status": int(status), "headers": {name.lower(): value for name, value in headers}}


def result_message(call: int, value: Any) -> Result:
    truth = bool(value) if _has_truth(value) else None
    if type(value) is not bool:
        value = json.loads(json.dumps(value, default=_simplify, skipkeys=True))
    return {"type": "result", "call": call, "value": value, "truth": truth}


def error_message(call: int, error: BaseException) -> Error:
    frames = list(traceback.walk_tb(error.__traceback__))[::-1]
    place, message = channel.users_place(frames, in_libraries=channel.is_app), str(error)
    if isinstance(error, SyntaxError) and error.filename == channel.path:
        place, message = channel.place(error.lineno), error.msg
    if isinstance(error, SystemExit):
        channel.quit("calls sys.exit, which would stop the whole server", frames=frames)
    kind = "" if isinstance(error, ServerError) else f"{_name_of(type(error))}: "
    text = f"{place}: {kind}{message[:MAX_TEXT]}".removesuffix(": ")
    if _catches_the_builtin(error, frames):
        name, module = type(error).__name__, type(error).__module__
        text = (
            f"{text.removesuffix('.')}. Hint: `except {name}` catches Python's own {name}, which "
            f"is another class. This one is imported from {module}"
        )
    return {"type": "error", "call": call, "text": text}


def _name_of(kind: type[BaseException]) -> str:
    """In full where it could be taken for a builtin, as redis-py's ConnectionError could."""
    is_namesake = getattr(builtins, kind.__name__, kind) is not kind
    return f"{kind.__module__}.{kind.__name__}" if is_namesake else kind.__name__


def _catches_the_builtin(error: BaseException, frames: Frames) -> bool:
    """Whether the error came through a function in the file that uses a builtin of its name."""
    name = type(error).__name__
    return not isinstance(error, getattr(builtins, name, BaseException)) and any(
        frame.f_globals.get("__file__") == channel.path
        and name in frame.f_code.co_names
        and name not in frame.f_globals
        for frame, _ in frames
    )


def _has_truth(value: Any) -> bool:
    """A container or a plain object is true whatever it holds, so it has no truth of its own."""
    return isinstance(value, str | bytes) or hasattr(value, "__bool__")


def _simplify(value: Any) -> Any:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if hasattr(value, "__float__"):
        return float(value)
    return bool(value) if _has_truth(value) else f"<{type(value).__name__}>"
