"""Lays a trace out in 80 columns, with a column for each request that runs beside another."""

import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from ratetraps.lab.clock import START
from ratetraps.lab.trace import Kind, Row, clock_face
from ratetraps.protocol import SECOND

Style = Kind | Literal["marked"]
Group = list[Row]  # a row, and the rows of what its script or transaction did. Never split

WIDTH = 80
_MARGIN = 10  # for the time
_MAX_COLUMNS = 4  # with more, each row is labelled instead
_MAX_ROWS = 60
_MAX_LINES = 3  # for one row
_INDENTS = {"inner": "  ", "nested": "    ", "script-output": "  "}
_LONG_FRACTION = re.compile(r"(?<!\S)(-?\d+\.\d{4,}|-?\d\.\d+e-\d+)(?![^\s;])")


def timeline(rows: Sequence[Row]) -> list[tuple[Style, str]]:
    """The lines to print, each with the kind of row that it belongs to."""
    if not rows:
        return []
    rows = [row for group in _shorten(list(_fold_repeats(_groups(rows)))) for row in group]
    columns = sorted({row.column for row in rows if row.column}, key=_server_and_number)
    if len(columns) <= _MAX_COLUMNS:
        width = min(28, (WIDTH - _MARGIN - 10) // max(1, len(columns)))
        heading = "".join(_title(column, columns).ljust(width) for column in columns)
        margins = {column: " " * width * index for index, column in enumerate(columns)}
    else:
        heading = "request (B2 is the second one in server B)"
        margins = {column: column.ljust(5) for column in columns}

    lines: list[tuple[Style, str]] = [("wait", f"{'  time':<{_MARGIN}}{heading}".rstrip())]
    for row in rows:
        style: Style = "marked" if row.marked else row.kind
        lines += [(style, line) for line in _lines(row, margins.get(row.column or "", ""))]
    legend = []
    if any(row.marked for row in rows):
        legend.append("> is where it went wrong")
    if any(text_of(row) != row.text for row in rows):
        legend.append("~1 is cut short, <0:59> is a Unix time")
    return [*lines, ("wait", f"  ({', '.join(legend)})")] if legend else lines


def printable(text: str) -> str:
    """Text from a program, with nothing left in it that a terminal would obey."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def text_of(row: Row) -> str:
    """What the file itself prints or logs is shown exactly, since someone is debugging with it."""
    return row.text if row.kind in ("output", "script-output") else tidy(row.text)


def tidy(text: str) -> str:
    """The clock's ticks add long fractions. Show 1.0000052 as ~1, and a Unix time as <0:59>."""
    return _LONG_FRACTION.sub(_cut, text)


def _cut(number: re.Match[str]) -> str:
    value = float(number[0])
    if 0 <= (seconds := value - START / SECOND) < 1e8:
        return f"<{clock_face(seconds)}>"
    return f"~{int(value * 1000) / 1000:.15g}"


def _server_and_number(column: str) -> tuple[str, int]:
    return column[0], int(column[1:] or 1)


def _title(column: str, columns: list[str]) -> str:
    server, number = _server_and_number(column)
    alone = [other for other in columns if other[0] == server] == [server]
    return f"server {server}" if alone else f"{server}, request {number}"


def _lines(row: Row, margin: str) -> list[str]:
    text = printable(text_of(row))
    indent = " " * (_MARGIN + len(margin)) + _INDENTS.get(row.kind, "")
    first = f"  {clock_face(row.time)} ".ljust(_MARGIN) + margin
    if row.kind in _INDENTS:
        first = indent
    return textwrap.wrap(
        f"-- {text} --" if row.kind == "note" else text,
        WIDTH,
        initial_indent=">" + first[1:] if row.marked else first,
        subsequent_indent=indent + "    ",
        max_lines=_MAX_LINES,
        placeholder=" ...",
        break_on_hyphens=False,
    )


def _groups(rows: Sequence[Row]) -> list[Group]:
    groups: list[Group] = []
    for row in rows:
        if row.kind in _INDENTS and groups:
            groups[-1].append(row)
        else:
            groups.append([row])
    return groups


def _fold_repeats(groups: list[Group]) -> Iterator[Group]:
    """Replace a request's retries and polls with one row."""
    seen: dict[str | None, set[str]] = {}

    def repeats(group: Group) -> bool:
        row = group[0]
        texts = seen.setdefault(row.column, set())
        text = row.kind if row.kind == "wait" else row.text
        again = row.column is not None and text in texts and not _is_marked(group)
        texts.add(text)
        if row.kind in ("outcome", "summary"):
            texts.clear()
        return again

    for (again, column), same in groupby(groups, lambda group: (repeats(group), group[0].column)):
        run = list(same)
        if again and len(run) > 3:
            times = sum(group[0].kind == "command" for group in run) or len(run)
            yield [Row(run[-1][0].time, column, "summary", f"... the same, {times} more times")]
        else:
            yield from run


def _shorten(groups: list[Group]) -> Iterator[Group]:
    """Of a long trace, keep the start, the end, and what leads up to the marked row."""
    if sum(map(len, groups)) <= _MAX_ROWS:
        yield from groups
        return
    indexes = range(len(groups))
    marked = next((index for index in indexes if _is_marked(groups[index])), indexes[-1])
    call = groups[marked][0].call
    own = [index for index in indexes[marked::-1] if call and groups[index][0].call == call]
    kept: set[int] = set()
    for part, rows in [(indexes, 15), (indexes[marked::-1], 20), (own, 20), (indexes[::-1], 5)]:
        for index in part:
            if rows <= 0:
                break
            kept.add(index)
            rows -= len(groups[index])
    for is_kept, run in groupby(indexes, kept.__contains__):
        section = [groups[index] for index in run]
        if is_kept or sum(map(len, section)) == 1:
            yield from section
        else:
            yield [Row(section[0][0].time, None, "note", f"{sum(map(len, section))} rows left out")]


def _is_marked(group: Group) -> bool:
    return any(row.marked for row in group)
