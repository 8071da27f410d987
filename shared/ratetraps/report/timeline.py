"""Lays a trace out in 80 columns, with a column for each request that runs beside another."""

import re
import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

from ratetraps.lab.clock import START
from ratetraps.lab.trace import Kind, Row, clock_face
from ratetraps.protocol import SECOND
from ratetraps.report.abbreviate import MAX_ROWS, abbreviate, short_text

Style = Kind | Literal["marked"]

WIDTH = 80
_MIN_TIME_WIDTH = 10  # of the first column
_MAX_COLUMNS = 4  # with more, each row is labelled instead
_MAX_LINES = 3  # for one row
_INDENTS = {"inner": "  ", "nested": "    ", "script-output": "  "}
_LEGEND = {  # by the sign that `tidy` writes
    "~": "~1 means about 1",
    "<": "<0:00> is a stored timestamp",
    ">ms": "With ms, it is stored in milliseconds",
}
_LONG_FRACTION = r"-?\d+\.\d{4,}|-?\d(\.\d+)?e-\d+"
_UNIX_TIME = r"\d{10}(\.\d+)?|\d{13}(\.\d+)?"  # in seconds, or in milliseconds as from Date.now()
_NUMBER = re.compile(rf"(?<!\S)(?<!TIME -> )({_LONG_FRACTION}|{_UNIX_TIME})(?![^\s;])")
_RANDOM_ID = re.compile(r"(?<!\S)([\da-f]{8})(-?[\da-f]{4}){3}-?[\da-f]{12}(?![^\s;])")


def timeline_that_fits(rows: Sequence[Row], height: int) -> list[tuple[Style, str]]:
    """As many rows as fit into so many lines. The marked request and the faults always stay."""
    lines = timeline(rows)
    for max_rows in range(height, -1, -1):
        if len(lines) <= height:
            break
        lines = timeline(rows, max_rows, compact=True)
    return lines


def timeline(
    rows: Sequence[Row], max_rows: int = MAX_ROWS, *, compact: bool = False
) -> list[tuple[Style, str]]:
    """The lines to print, each with the kind of row that it belongs to. In a `compact` timeline,
    rows that are left out get no line of their own, and servers get no column."""
    if not rows:
        return []
    rows = abbreviate(rows, max_rows)
    columns = columns_of(rows)
    time_width = max(_MIN_TIME_WIDTH, *(len(_time_of(row)) for row in rows))
    if len(columns) <= (1 if compact else _MAX_COLUMNS):
        width = min(28, (WIDTH - time_width - 10) // max(1, len(columns)))
        heading = "".join(column_title(column, columns).ljust(width) for column in columns)
        margins = {column: " " * width * index for index, column in enumerate(columns)}
    else:
        example = next((column for column in columns if column[1:]), "")
        heading = f"server ({example} is request {example[1:]} in server {example[:1]})"
        heading = heading if example else "server"
        margins = {column: column.ljust(5) for column in columns}

    lines: list[tuple[Style, str]] = [("wait", f"{'  time':<{time_width}}{heading}".rstrip())]
    for before, row in pairwise([rows[0], *rows]):
        style: Style = "marked" if row.marked else row.kind
        sign = ">" if row.marked else "+" if compact and before.left_out else " "
        if not (compact and row.left_out):
            first, *rest = _lines(row, time_width, margins.get(row.column or "", "")) or [""]
            lines += [(style, line) for line in [sign + first[1:], *rest]]
    return lines + [("wait", line) for line in _legend(rows, compact=compact)]


def _legend(rows: Sequence[Row], *, compact: bool) -> list[str]:
    """It explains the signs that these rows have. In a compact timeline, it is one line at most."""
    meanings = []
    if any(row.marked for row in rows):
        meanings.append("> is where it went wrong")
    if compact and any(row.left_out for row in rows):
        meanings.append("+ means that rows are missing above it")
    tidied = "".join(text_of(row) for row in rows if text_of(row) != row.text)
    meanings += [meaning for sign, meaning in _LEGEND.items() if sign in tidied]
    while compact and len(f"  ({'. '.join(meanings)}.)") > WIDTH:
        meanings.pop()
    text = f"({'. '.join(meanings)}.)" if meanings else ""
    return textwrap.wrap(text, WIDTH, initial_indent="  ", subsequent_indent="  ")


def printable(text: str) -> str:
    """Text from a program, with nothing left in it that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def text_of(row: Row) -> str:
    """What the file itself prints or logs is shown exactly, since someone is debugging with it."""
    return row.text if row.kind in ("output", "script-output") else tidy(row.text)


def tidy(text: str) -> str:
    """The clock's ticks add long fractions. Show 1.0000052 as ~1, and a Unix time as <0:59>, or
    as <0:59>ms if it is in milliseconds. Redis's own reply to TIME stays as it is. A UUID is
    cut to its first 8 digits."""
    return _RANDOM_ID.sub(r"\1..", _NUMBER.sub(_cut, text))


def _cut(number: re.Match[str]) -> str:
    value = float(number[0])
    for per_second, unit in [(1, ""), (1000, "ms")]:
        if abs(seconds := round(value / per_second - START / SECOND, 6)) < 1e8:
            sign = "-" if seconds < 0 else ""
            return f"<{sign}{clock_face(abs(seconds), decimals=2)}>{unit}"
    if not re.fullmatch(_LONG_FRACTION, number[0]):
        return number[0]
    return f"~{int(value * 1000) / 1000:.15g}"


def _server_and_number(column: str) -> tuple[str, int]:
    return column[0], int(column[1:] or 1)


def columns_of(rows: Sequence[Row]) -> list[str]:
    return sorted({row.column for row in rows if row.column}, key=_server_and_number)


def column_title(column: str, columns: list[str]) -> str:
    server, number = _server_and_number(column)
    alone = [other for other in columns if other[0] == server] == [server]
    return f"server {server}" if alone else f"{server}, request {number}"


def _time_of(row: Row) -> str:
    return f"  {clock_face(row.time)} "


def _lines(row: Row, time_width: int, margin: str) -> list[str]:
    text = printable(short_text(text_of(row)))
    indent = " " * (time_width + len(margin)) + _INDENTS.get(row.kind, "")
    first = _time_of(row).ljust(time_width) + margin
    if row.kind in _INDENTS:
        first = indent
    return textwrap.wrap(
        f"-- {text} --" if row.kind == "note" else text,
        WIDTH,
        initial_indent=first,
        subsequent_indent=indent + "    ",
        max_lines=_MAX_LINES,
        placeholder=" ...",
        break_on_hyphens=False,
    )
