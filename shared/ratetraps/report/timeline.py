"""Lays a trace out in 80 columns, with a column for each server."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from ratetraps.lab.clock import SECOND, START
from ratetraps.lab.trace import Kind, Row, clock_face

WIDTH = 80
_MARGIN = 10  # for the time
_MOST_ROWS = 60
_MOST_LINES = 3  # for one row
_LONG_FRACTION = re.compile(r"(?<!\S)(-?\d+\.\d{4,}|-?\d\.\d+e-\d+)(?![^\s;])")


def timeline(rows: Sequence[Row]) -> list[tuple[Kind, str]]:
    """The lines to print, each with the kind of row that it belongs to."""
    if not rows:
        return []
    servers = sorted({row.server for row in rows if row.server})
    column = min(28, (WIDTH - _MARGIN - 10) // max(1, len(servers)))
    names = "".join(f"server {name}".ljust(column) for name in servers)
    lines: list[tuple[Kind, str]] = [("wait", f"{'  time':<{_MARGIN}}{names}".rstrip())]
    for row in _shorten(list(_fold_repeats(rows))):
        indent = " " * (_MARGIN + (column * servers.index(row.server) if row.server else 0))
        text = printable(tidy(row.text))
        if row.kind == "inner":
            indent += "  "
        elif row.kind == "note":
            text = f"-- {text} --"
        first = indent if row.kind == "inner" else f"  {clock_face(row.time)} ".ljust(len(indent))
        wrapped = textwrap.wrap(
            text,
            WIDTH,
            initial_indent=first,
            subsequent_indent=indent + "    ",
            max_lines=_MOST_LINES,
            placeholder=" ...",
            break_on_hyphens=False,
        )
        lines += [(row.kind, line) for line in wrapped]
    if any(tidy(row.text) != row.text for row in rows):
        lines.append(("wait", "  (~1 is a number cut short, and <0:59> is a Unix time)"))
    return lines


def printable(text: str) -> str:
    """Text from a program, with nothing left in it that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def tidy(text: str) -> str:
    """The clock's ticks leave dust on floats. Show 1.0000052 as ~1, and a Unix time as <0:59>."""
    return _LONG_FRACTION.sub(_cut, text)


def _cut(number: re.Match[str]) -> str:
    value = float(number[0])
    if 0 <= (seconds := value - START / SECOND) < 1e7:
        return f"<{clock_face(seconds)}>"
    return f"~{int(value * 1000) / 1000:.15g}"


def _fold_repeats(rows: Sequence[Row]) -> Iterator[Row]:
    """Replace a request's retries and polls with one row."""
    seen: dict[str | None, set[str]] = {}

    def repeats(row: Row) -> bool:
        texts = seen.setdefault(row.server, set())
        text = row.kind if row.kind == "wait" else row.text
        again = row.server is not None and text in texts
        texts.add(text)
        if row.kind in ("outcome", "summary"):
            texts.clear()
        return again

    for (again, server), group in groupby(rows, lambda row: (repeats(row), row.server)):
        run = list(group)
        if again and len(run) > 3:
            times = sum(row.kind == "command" for row in run) or len(run)
            yield Row(run[-1].time, server, "summary", f"... the same, {times} more times")
        else:
            yield from run


def _shorten(rows: list[Row]) -> list[Row]:
    if len(rows) <= _MOST_ROWS:
        return rows
    head, tail = rows[: _MOST_ROWS // 3], rows[-_MOST_ROWS // 2 :]
    gap = f"{len(rows) - len(head) - len(tail)} rows left out"
    return [*head, Row(head[-1].time, None, "note", gap), *tail]
