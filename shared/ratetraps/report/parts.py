"""The parts that a timeline and a game both show, as data for the viewer: rows, keys and source."""

from collections.abc import Sequence
from typing import Any

from ratetraps.lab import Key
from ratetraps.lab.clock import START
from ratetraps.lab.details import Snapshot
from ratetraps.lab.redis.store import Preview
from ratetraps.lab.trace import Row, clock_face, duration, words
from ratetraps.protocol import SECOND
from ratetraps.report.abbreviate import short_text
from ratetraps.report.redact import Redactor
from ratetraps.report.timeline import column_title, columns_of, printable, text_of, tidy

Data = dict[str, Any]

NO_KEYS = Snapshot([], 0)


def row_data(row: Row, line: int | None, redactor: Redactor) -> Data:
    return {
        "time": clock_face(row.time),
        "column": row.column,
        "kind": row.kind,
        "text": _shown(text_of(redactor.row(row))),
        "line": line,
    }


def columns_data(rows: Sequence[Row]) -> list[Data]:
    columns = columns_of(rows)
    return [{"name": column, "title": column_title(column, columns)} for column in columns]


def keys_data(snapshot: Snapshot, before: Snapshot, now: float, redactor: Redactor) -> Data:
    """The keys at the time `now`, each with how it has changed since `before`."""
    earlier = {preview.key.name: preview for preview in before.keys}
    changes = [
        (new, _change(earlier.pop(new.key.name, None), new, before)) for new in snapshot.keys
    ]
    if _is_whole(snapshot):  # or else a key that is missing may only have been left out
        changes += [(old, "gone") for old in earlier.values()]
    keys = [
        {
            "name": _shown(redactor.output(words([preview.key.name]))),
            "value": _shown(_value(preview, redactor)),
            "ttl": "" if change == "gone" else _ttl(preview.key, now),
            "change": change,
        }
        for preview, change in sorted(changes, key=lambda pair: pair[0].key.name)
    ]
    return {"keys": keys, "more": snapshot.total - len(snapshot.keys)}


def _is_whole(snapshot: Snapshot) -> bool:
    return snapshot.total == len(snapshot.keys)


def _change(old: Preview | None, new: Preview, before: Snapshot) -> str:
    if not old:
        return "new" if _is_whole(before) else ""
    if (old.key.content, old.more) != (new.key.content, new.more):
        return "changed"
    return "" if old.key.deadline == new.key.deadline else "TTL set"


def _value(preview: Preview, redactor: Redactor) -> str:
    parts = [tidy(redactor.output(words([word]))) for word in preview.key.content]
    more = preview.more
    if pattern := {"hash": "{} = {}", "zset": "{} (score {})"}.get(preview.kind):
        parts, more = list(map(pattern.format, parts[::2], parts[1::2])), more // 2
    return ", ".join([*parts, f"and {more} more"] if more else parts)


def _ttl(key: Key, now: float) -> str:
    if key.deadline is None:
        return "no TTL"
    seconds = max(0, key.deadline / 1000 - START / SECOND - now)
    if seconds >= 7200:
        return f"TTL {duration(seconds)}"
    return f"TTL {round(seconds, 1 if seconds >= 1 else 3):.10g} s"


def _shown(text: str) -> str:
    return printable(short_text(text))
