"""What a limiter answered about one request."""

import json
import math
from typing import Any, NamedTuple

from ratetraps.lab import Call, CannotJudge
from ratetraps.subject.headers import retry_after_header, seconds_until

_LOOKS_FALSE = ("0", "false", "nil", "none", "null")


class Decision(NamedTuple):
    admitted: bool
    retry_after: float | None = None

    @classmethod
    def of(cls, call: Call) -> "Decision":
        """Read a result: a truth value, an object that has one, or (admitted, retry_after)."""
        match call.value, call.truth:
            case [True | False | 0 | 1 as admitted, wait], None if not isinstance(wait, bool):
                return cls(bool(admitted), wait if isinstance(wait, int | float) else None)
            case str(text), True if text.strip().lower() in _LOOKS_FALSE:
                problem = "is text, and so counts as true"
            case _, bool(truth):
                return cls(truth)
            case _:
                problem = "counts as true whatever it holds"
        raise CannotJudge(
            f"the result {shown(call.value)} is ambiguous: it {problem}. Return true or false, an "
            "object with a truth value of its own, or the pair (admitted, retry_after)"
        )


def retry_after(result: Any, unix_time: float) -> float | None:
    """The seconds that a pair or an HTTP response says to wait."""
    match result:
        case [_, int() | float() as seconds] if math.isfinite(seconds):
            return max(0, seconds)
        case {"headers": _}:
            return seconds_until(retry_after_header(result), unix_time)
    return None


def shown(value: object) -> str:
    """A result, for a message. A host sends an object that JSON cannot carry as "<ItsType>"."""
    text = json.dumps(value, ensure_ascii=False)
    return text.strip('"') if text.startswith('"<') else text
