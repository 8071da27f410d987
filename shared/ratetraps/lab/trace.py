"""What happened, in order and in the servers' own commands. report/timeline.py lays it out."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from typing import Any, Literal, NamedTuple

from ratetraps.lab.logs import LogOrigin
from ratetraps.lab.redis.resp import Command, name_of

# "inner" is what a script or a transaction did, and "nested" what a script in a transaction did.
Kind = Literal[
    "command", "inner", "nested", "wait", "output", "script-output", "outcome", "summary", "note"
]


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
        self._now = now
        self._rows: list[Row] = []
        self._folding = False

    def add(
        self,
        column: str | None,
        kind: Kind,
        text: str,
        call: int = 0,
        origin: LogOrigin | None = None,
    ) -> None:
        if self.recording:
            now, number = self._now(), len(self._rows)
            self._rows.append(
                Row(now, column, kind, text, call, self._folding, number=number, origin=origin)
            )

    def answer(self, who: str, admitted: bool) -> None:
        """Call this just before the outcome's row is added."""
        self.answers.append(Answer(who, admitted, self._now(), len(self._rows)))

    def note(self, text: str) -> None:
        self.add(None, "note", text)

    @contextmanager
    def folded(self, fold: bool = True) -> Iterator[None]:
        """Hide the rows of set-up and long repeats, for the caller to sum up in one."""
        was_folding, self._folding = self._folding, self._folding or fold
        try:
            yield
        finally:
            self._folding = was_folding

    @property
    def rows(self) -> list[Row]:
        return [row for row in self._rows if not row.folded]

    def rows_of_failure(self, call: int = 0, causes: Collection[int] = ()) -> list[Row]:
        """The rows, with those of the call that went wrong unfolded and its last one marked.
        Without a call, it is the last row of all that went wrong. The calls in `causes` are
        unfolded too."""
        if not self._rows:
            return []
        call = call or self._rows[-1].call
        own = [i for i, row in enumerate(self._rows) if call and row.call == call]
        own = own or [len(self._rows) - 1]
        outcomes = [i for i in own if self._rows[i].kind == "outcome"]
        marked = (outcomes or own)[-1]
        shown: list[Row] = []
        hidden: list[Row] = []  # since the last row that was shown
        for index, row in enumerate(self._rows):
            if row.folded and index not in own and row.call not in causes:
                hidden.append(row)
                continue
            if row.folded and (index in (own[0], marked) or row.call in causes):
                shown += _sum_up(hidden)
            shown.append(row._replace(marked=index == marked))
            hidden = []
        return shown


def _sum_up(hidden: list[Row]) -> list[Row]:
    """One row for the calls among `hidden`, and then the notes that follow the last of them."""
    ends = [index for index, row in enumerate(hidden) if row.kind == "outcome"]
    notes = [row for row in hidden[ends[-1] if ends else 0 :] if row.kind == "note"]
    if not ends:
        return notes[-3:]
    outcomes = Counter(hidden[index].text for index in ends)
    parts = [f"{text}, {times} times" if times > 1 else text for text, times in outcomes.items()]
    text = "; ".join(parts) if len(parts) <= 2 else f"{len(ends)} more requests"
    last = hidden[ends[-1]]
    column = last.column if len({hidden[index].column for index in ends}) == 1 else None
    return [Row(last.time, column, "summary", f"... {text}", number=last.number), *notes[-3:]]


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
