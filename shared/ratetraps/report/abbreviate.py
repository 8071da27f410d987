"""Chooses which rows of a long trace are shown, and how much of a long text.

Text stays whole up to here, so that a report can hide the secrets in it before it is cut.
"""

from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

from ratetraps.lab.trace import INSIDE_A_STEP, Row

Group = list[Row]  # a row, and the rows of what its script or transaction did. Never split

MAX_ROWS = 60
_MAX_EVIDENCE = 30  # rows of one request. Of more, its first and last steps are kept
_MAX_TEXT = 400  # characters in a row, or in a key's value
_DETAIL_START, _DETAIL_END = 500, 300  # characters


def abbreviate(rows: Sequence[Row], max_rows: int = MAX_ROWS) -> list[Row]:
    """A row that stands for several has the number of the last of them."""
    groups = list(_fold_repeats(_groups(rows)))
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
    """Keep the evidence. Fill the room that is left with the first row, which has the settings,
    then with the summaries and notes, and then with what is nearest to the marked row."""
    indexes = range(len(groups))
    marked = next((index for index in indexes if _is_marked(groups[index])), indexes[-1])
    kept = {marked, *_evidence(groups, min(_MAX_EVIDENCE, max(4, max_rows // 2)))}
    room = max_rows - sum(len(groups[index]) for index in kept)

    def priority(index: int) -> tuple[bool, bool, int]:
        return index > 0, groups[index][0].kind not in ("note", "summary"), abs(index - marked)

    for index in sorted(set(indexes) - kept, key=priority):
        if (room := room - len(groups[index])) < 0:
            break
        kept.add(index)
    for is_kept, run in groupby(indexes, kept.__contains__):
        section = [groups[index] for index in run]
        if is_kept or sum(map(len, section)) == 1:
            yield from section
        else:
            text, last = f"{sum(map(len, section))} rows left out", section[-1]
            yield [Row(last[0].time, None, "note", text, number=last[-1].number)]


def _evidence(groups: list[Group], most: int) -> Iterator[int]:
    """A request may have retried many times. Its last `most` rows are enough, with its first."""
    by_call: dict[int, list[int]] = {}
    for index, group in enumerate(groups):
        if group[0].evidence:
            by_call.setdefault(group[0].call, []).append(index)
    for call, indexes in by_call.items():
        sizes = accumulate(len(groups[index]) for index in reversed(indexes))
        yield from indexes[:1]
        yield from (
            i for i, n in zip(reversed(indexes), sizes, strict=True) if n <= most or not call
        )


def _is_marked(group: Group) -> bool:
    return any(row.marked for row in group)
