"""Chooses which rows of a long trace are shown, and how much of a long text.

Text stays whole up to here, so that a report can hide the secrets in it before it is cut.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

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
    """A loop in a script may run hundreds of commands. Its start and its end are enough."""
    if len(group) <= _MAX_OF_A_STEP or _is_marked(group[1:]):
        return group
    start, middle, end = group[:5], group[5:-2], group[-2:]
    name, times = Counter(row.text.partition(" ")[0] for row in middle).most_common(1)[0]
    text = f"({len(middle)} more commands, of which {times} are {name})"
    return [*start, middle[-1]._replace(text=text), *end]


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


def _shorten(groups: list[Group], max_rows: int) -> Iterator[Group]:
    """The marked request, the faults and the settings are always kept. The room that is left goes
    to the other evidence, then to summaries, and then to the requests nearest to the marked row."""
    indexes = range(len(groups))
    marked = next((index for index in indexes if _is_marked(groups[index])), indexes[-1])
    parts = _parts(groups, min(_MAX_OF_A_REQUEST, max(8, max_rows * 2 // 3)))

    def rank(part: list[int]) -> int:
        row = groups[part[-1]][0]
        if (
            row.call == groups[marked][0].call != 0
            or (row.evidence and not row.call)
            or (part == [0] and not row.call)
        ):
            return 0
        return 1 if row.evidence else 2 if not row.call else 3

    kept, room = {marked}, max_rows
    for part in sorted(parts, key=lambda part: (rank(part), abs(part[-1] - marked))):
        sizes = accumulate(len(groups[index]) for index in reversed(part))
        fitting = [i for i, size in zip(reversed(part), sizes, strict=True) if size <= room]
        # Of other evidence, the last steps are worth showing alone: they hold the write.
        is_enough = fitting == part[::-1] or (rank(part) == 1 and len(fitting) > 1)
        chosen = part if rank(part) == 0 else fitting if is_enough else []
        kept |= set(chosen)
        room -= sum(len(groups[index]) for index in chosen)
    for is_kept, run in groupby(indexes, kept.__contains__):
        section = [groups[index] for index in run]
        if is_kept or (sum(map(len, section)) == 1 and max_rows >= MAX_ROWS):  # there is room
            yield from section
        else:
            size, last = sum(map(len, section)), section[-1][-1]
            text = f"{size} rows left out"
            yield [Row(last.time, None, "note", text, number=last.number, left_out=size)]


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
