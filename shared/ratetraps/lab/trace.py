"""What happened, in order and in the servers' own commands. report/timeline.py lays it out."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal, NamedTuple

from ratetraps.lab.logs import LogOrigin
from ratetraps.lab.redis.resp import Command, name_of

# "inner" is what a script or a transaction did, and "nested" what a script in a transaction did.
Kind = Literal[
    "command", "inner", "nested", "wait", "output", "script-output", "outcome", "summary", "note"
]
INSIDE_A_STEP = ("inner", "nested", "script-output")


class Row(NamedTuple):
    time: float
    column: str | None  # the name of a call, or None for what the lab itself does
    kind: Kind
    text: str
    call: int = 0
    folded: bool = False
    marked: bool = False  # as the row at which it went wrong
    number: int = 0  # among all the rows of its trace, folded ones included
    origin: LogOrigin | None = None  # of an "output" row
    evidence: bool = False  # it helps to explain a failure, so it is the last to be left out
    left_out: int = 0  # in a note that stands for so many rows
    is_total: bool = False  # of a summary that also counts requests which are shown above it

    def as_total(self) -> "Row":
        return self._replace(text=f"in total, {self.text}", is_total=True)


class Expiry(NamedTuple):
    key: bytes
    time: float
    row: int


class Answer(NamedTuple):
    """The decision about one request."""

    who: str
    admitted: bool
    time: float
    row: int  # the number of its outcome's row


class Trace:
    def __init__(self, now: Callable[[], float]) -> None:
        self.recording = True
        self.new_call_id = count(1).__next__
        self.answers: list[Answer] = []
        self.expiries: list[Expiry] = []
        self.accidents: list[int] = []  # the numbers of the rows in which the lab caused a fault
        self.all_rows: list[Row] = []  # folded ones too
        self._now = now
        self.is_folding = False

    def add(
        self,
        column: str | None,
        kind: Kind,
        text: str,
        call: int = 0,
        origin: LogOrigin | None = None,
    ) -> None:
        if self.recording:
            now, number = self._now(), len(self.all_rows)
            self.all_rows.append(
                Row(now, column, kind, text, call, self.is_folding, number=number, origin=origin)
            )

    def answer(self, who: str, admitted: bool) -> None:
        """Call this just before the outcome's row is added."""
        self.answers.append(Answer(who, admitted, self._now(), len(self.all_rows)))

    def sum_up(self, column: str | None, text: str, *, is_total: bool = False) -> None:
        self.add(column, "summary", text)
        if self.recording and is_total:
            self.all_rows[-1] = self.all_rows[-1].as_total()

    def note(self, text: str) -> None:
        self.add(None, "note", text)

    def accident(self, text: str, server: str | None = None) -> None:
        self.accidents.append(len(self.all_rows))
        self.add(server, "outcome" if server else "note", text)

    def expiry(self, key: bytes) -> None:
        self.expiries.append(Expiry(key, self._now(), len(self.all_rows)))
        self.note(f"{words([key])} expires")

    @contextmanager
    def folded(self, fold: bool = True) -> Iterator[None]:
        """Hide the rows of set-up and long repeats, for the caller to sum up in one."""
        was_folding, self.is_folding = self.is_folding, self.is_folding or fold
        try:
            yield
        finally:
            self.is_folding = was_folding

    @property
    def rows(self) -> list[Row]:
        return [row for row in self.all_rows if not row.folded]


def clock_face(seconds: float, decimals: int = 1) -> str:
    """0:59, 0:59.9, 1:00:00, or 13 days."""
    whole, fraction = divmod(int(seconds * 10**decimals + 1e-6), 10**decimals)
    minutes, second = divmod(whole, 60)
    if minutes >= 48 * 60:
        return duration(seconds)
    if minutes >= 60:
        return f"{minutes // 60}:{minutes % 60:02}:{second:02}"
    return f"{minutes}:{second:02}" + f".{fraction:0{decimals}}".rstrip(".0")


def duration(seconds: float) -> str:
    """5 ms, 0.6 s, 90 s, 12 minutes, 36 hours or 13 days."""
    for least, size, unit in [(172800, 86400, "days"), (7200, 3600, "hours"), (600, 60, "minutes")]:
        if abs(seconds) >= least:
            return f"{round(seconds / size, 1):g} {unit}"
    if 0 < abs(seconds) < 0.1:
        return f"{round(seconds * 1000, 3 if abs(seconds) < 0.001 else 1):g} ms"
    return f"{round(seconds, 3 if abs(seconds) < 10 else 1):g} s"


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
        return value.decode(errors="backslashreplace") or '""'
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    if isinstance(value, list | set):
        return words(value) or "(empty)"
    if isinstance(value, Exception):
        return re.sub(r"(?s)(?<=^NOSCRIPT).*| script: \w{40}.*", "", str(value))
    if isinstance(value, float):
        return f"{value:.17g}"
    return "nil" if value is None else str(value)
