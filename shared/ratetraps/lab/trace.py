"""What happened, in order and in the servers' own commands. timeline.py lays it out."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

from ratetraps.lab.redis.resp import Command, name_of

Kind = Literal["command", "inner", "wait", "output", "outcome", "summary", "note"]


class Row(NamedTuple):
    time: float
    server: str | None  # None for what the lab itself does
    kind: Kind
    text: str


class Trace:
    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self.rows: list[Row] = []
        self.folding = False

    def add(self, server: str | None, kind: Kind, text: str) -> None:
        self.rows.append(Row(self._now(), server, kind, text))

    def note(self, text: str) -> None:
        self.add(None, "note", text)

    @contextmanager
    def folded(self) -> Iterator[None]:
        """Drop the rows of set-up and long repeats, for the caller to sum up in one.

        If the block fails, the rows from its last request on stay, since they show why.
        """
        start, was_folding, self.folding = len(self.rows), self.folding, True
        try:
            yield
        except BaseException:
            rows = self.rows[start:-1]
            ends = [start + i + 1 for i, row in enumerate(rows) if row.kind == "outcome"]
            if ends:
                self.rows[start : ends[-1]] = [Row(rows[0].time, None, "note", "earlier requests")]
            raise
        else:
            del self.rows[start:]
        finally:
            self.folding = was_folding


def clock_face(seconds: float) -> str:
    """0:59, 0:59.9 or 1:00:00."""
    minutes, tenths = divmod(int(seconds * 10 + 1e-6), 600)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{tenths // 10:02}"
    return f"{minutes}:{tenths // 10:02}.{tenths % 10}".removesuffix(".0")


def words(values: Iterable[Any]) -> str:
    return " ".join(map(_word, values))


def describe(command: Command, reply: Any) -> str:
    """One line for a command and its reply."""
    text = command_words(command)
    if text.endswith(" LOAD") and not isinstance(reply, Exception):
        return text
    return f"{text} -> {_word(reply)}"


def command_words(command: Command) -> str:
    """A command without the text of its script."""
    name, args = name_of(command), command[1:]
    if name in ("SCRIPT", "FUNCTION") and words(args[:1]).upper() == "LOAD":
        return f"{name} LOAD"
    if name.startswith("EVAL"):
        args = [b"...", *args[1:]]  # in place of the script or its SHA
    return words([name, *args])


def _word(value: Any) -> str:
    if isinstance(value, bytes):
        return value[:500].decode(errors="backslashreplace") or '""'
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list | set):
        return words(value) or "(empty)"
    if isinstance(value, Exception):
        return re.sub(r"(?s)(?<=^NOSCRIPT).*| script: \w{40}.*", "", str(value))
    if isinstance(value, float):
        return f"{value:.17g}"
    return "nil" if value is None else str(value)
