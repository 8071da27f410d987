"""Chooses which rows of a long trace are shown, and how much of a long text.

Text stays whole up to here, so that a report can hide the secrets in it before it is cut.
"""

from collections.abc import Iterator, Sequence
from itertools import groupby

from ratetraps.lab.trace import Row

Group = list[Row]  # a row, and the rows of what its script or transaction did. Never split

INSIDE_A_STEP = ("inner", "nested", "script-output")
_MAX_ROWS = 60
_MAX_TEXT = 400  # characters in a row, or in a key's value
_DETAIL_START, _DETAIL_END = 500, 300  # characters


def abbreviate(rows: Sequence[Row]) -> list[Row]:
    """A row that stands for several has the number of the last of them."""
    return [row for group in _shorten(list(_fold_repeats(_groups(rows)))) for row in group]


def short_text(text: str) -> str:
    return text if len(text) <= _MAX_TEXT else f"{text[:_MAX_TEXT]} ..."


def short_detail(detail: str) -> str:
    """Cut out the middle. The end stays, because a hint may follow a long error message."""
    if len(detail) <= _DETAIL_START + _DETAIL_END:
        return detail
    return f"{detail[:_DETAIL_START]} ... {detail[-_DETAIL_END:]}"


def _groups(rows: Sequence[Row]) -> list[Group]:
    groups: list[Group] = []
    for row in rows:
        if row.kind in INSIDE_A_STEP and groups:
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
            text = f"... the same, {times} more times"
            yield [Row(run[-1][0].time, column, "summary", text, number=run[-1][-1].number)]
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
            text = f"{sum(map(len, section))} rows left out"
            yield [Row(section[0][0].time, None, "note", text, number=section[-1][-1].number)]


def _is_marked(group: Group) -> bool:
    return any(row.marked for row in group)
