"""Chooses which rows of a long trace are shown, and how much of a long text.

Text stays whole up to here, so that a report can hide the secrets in it before it is cut.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import groupby

from ratetraps.lab.trace import INSIDE_A_STEP, Row

Group = list[Row]  # a row, and the rows of what its script or transaction did. Never split

MAX_ROWS = 60
_MAX_OF_A_STEP = 16  # rows
_MAX_OF_A_REQUEST = 30  # rows
_MAX_TEXT = 400  # characters in a row, or in a key's value
_DETAIL_START, _DETAIL_END = 500, 300  # characters


def abbreviate(rows: Sequence[Row], max_rows: int = MAX_ROWS) -> list[Row]:
    """A row that stands for several has the number of the last of them."""
    groups = list(_fold_repeats([*map(_cut_long_step, _groups(rows))]))
    if sum(map(len, groups)) > max_rows:
        groups = [[row for row in group if not _is_reading_the_time(row)] for group in groups]
        groups = list(_shorten(groups, max_rows))
    return [row for group in groups for row in group]


def _is_reading_the_time(row: Row) -> bool:
    return row.kind in INSIDE_A_STEP and row.text.startswith("TIME -> ")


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


def _cut_long_step(group: Group) -> Group:
    """A loop in a script may run hundreds of commands. Its start and its end are enough. A command
    that is not part of the loop always stays."""
    if len(group) <= _MAX_OF_A_STEP or _is_marked(group[1:]):
        return group
    start, middle, end = group[:5], group[5:-2], group[-2:]
    times = Counter(map(_command_name, middle))
    for in_loop, rows in groupby(middle, lambda row: times[_command_name(row)] > 2):
        run = list(rows)
        if in_loop and run[1:]:
            name, most = Counter(map(_command_name, run)).most_common(1)[0]
            run = [run[-1]._replace(text=f"({len(run)} more commands, of which {most} are {name})")]
        start += run
    return [*start, *end]


def _command_name(row: Row) -> str:
    return row.text.partition(" ")[0]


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

    for (again, _), same in groupby(groups, lambda group: (repeats(group), group[0].column)):
        run = list(same)
        if again and len(run) > 3:
            times = sum(group[0].kind == "command" for group in run) or len(run)
            text = f"(the same again, {times} more times)"
            yield [run[-1][0]._replace(kind="summary", text=text, number=run[-1][-1].number)]
        else:
            yield from run


class _Rank(IntEnum):
    """Rows get room in this order."""

    ALWAYS = 0  # the marked request, the faults and the settings
    EVIDENCE = 1
    SUMMARY = 2
    OTHER_REQUEST = 3


def _shorten(groups: list[Group], max_rows: int) -> Iterator[Group]:
    """Replace each run of groups that gets no room with one note."""
    kept = _fitting(groups, max_rows)
    for is_kept, run in groupby(range(len(groups)), kept.__contains__):
        section = [groups[index] for index in run]
        size, last = sum(map(len, section)), section[-1][-1]
        if is_kept or (size == 1 and max_rows >= MAX_ROWS):  # a note would save no room
            yield from section
        else:
            text = f"{size} rows left out"
            yield [Row(last.time, None, "note", text, number=last.number, left_out=size)]


def _fitting(groups: list[Group], max_rows: int) -> set[int]:
    """The indexes of the groups to keep. Within a rank, those near the marked row come first."""
    marked = next((i for i, group in enumerate(groups) if _is_marked(group)), len(groups) - 1)

    def rank(part: list[int]) -> _Rank:
        row = groups[part[-1]][0]
        if row.call and row.call != groups[marked][0].call:
            return _Rank.EVIDENCE if row.evidence else _Rank.OTHER_REQUEST
        return _Rank.ALWAYS if row.call or row.evidence or part == [0] else _Rank.SUMMARY

    def size(indexes: list[int]) -> int:
        return sum(len(groups[index]) for index in indexes)

    kept, room = {marked}, max_rows
    parts = _parts(groups, min(_MAX_OF_A_REQUEST, max(8, max_rows * 2 // 3)))
    for part in sorted(parts, key=lambda part: (rank(part), abs(part[-1] - marked))):
        # Of evidence, the last steps are worth showing alone, as they hold the write.
        while rank(part) is _Rank.EVIDENCE and len(part) > 2 and size(part) > room:
            part = part[1:]
        if rank(part) is _Rank.ALWAYS or size(part) <= room:
            kept |= set(part)
            room -= size(part)
    return kept


def _parts(groups: list[Group], most: int) -> list[list[int]]:
    """The indexes of each request's groups, and of each other group alone. A request that has
    retried many times has only its first group and its last `most` rows."""
    parts: dict[int, list[int]] = {}
    for index, group in enumerate(groups):
        parts.setdefault(group[0].call or -1 - index, []).append(index)
    for part in parts.values():
        while len(part) > 3 and sum(len(groups[index]) for index in part[1:]) > most:
            del part[1]
    return [*parts.values()]


def _is_marked(group: Group) -> bool:
    return any(row.marked for row in group)
