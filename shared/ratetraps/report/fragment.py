"""A piece of HTML that holds its own data. The scripts in viewer/ turn it into a viewer.

All that a limiter printed, stored or is named travels as JSON, and the scripts only ever set it
as text.
"""

import json
from html import escape

from ratetraps.lab.trace import INSIDE_A_STEP, Row
from ratetraps.promises.registry import TITLES
from ratetraps.report.abbreviate import abbreviate, short_detail
from ratetraps.report.chart import allowed_words, chart_data, happened_words
from ratetraps.report.parts import NO_KEYS, Data, columns_data, keys_data, row_data
from ratetraps.report.recording import Recording
from ratetraps.report.redact import Redactor
from ratetraps.report.source import source_data
from ratetraps.report.timeline import printable, timeline


def fragment(data: Data, without_scripts: str) -> str:
    """It has no blank line, so Markdown leaves it alone."""
    # Without a "<", nothing in a script element can end it or open a comment.
    text = json.dumps(data, separators=(",", ":")).replace("<", r"\u003c")
    return (
        f'<div class="rtv" data-view="{data["view"]}">'
        f'<script type="application/json">{text}</script>'
        f'<noscript><pre class="rtv-plain">{escape(without_scripts)}</pre></noscript></div>'
    )


def timeline_fragment(recording: Recording, redactor: Redactor) -> str:
    verdict = recording.verdict
    rows, allowance = abbreviate(verdict.trace), recording.allowance
    detail = printable(short_detail(redactor.output(verdict.detail)))
    snapshots, row_snapshots = _snapshots(recording, rows, redactor)
    files = [*dict.fromkeys([recording.program, *recording.files.values()])]
    data = {
        "view": "timeline",
        "promise": verdict.name,
        "title": TITLES.get(verdict.name, ""),
        "verdict": verdict.verdict,
        "detail": detail,
        "counted": bool(allowance),
        "allowed": allowed_words(allowance) if allowance else recording.goal,
        "happened": happened_words(allowance) if allowance else detail,
        "source": source_data(recording.program, redactor, recording.other),
        "others": [source_data(file, redactor) for file in files[1:]],
        "columns": columns_data(rows),
        "rows": [
            row_data(row, recording.lines.get(row.number), redactor)
            | {"marked": row.marked, "snapshot": snapshot}
            | {"file": files.index(recording.files.get(row.number, recording.program))}
            for row, snapshot in zip(rows, row_snapshots, strict=True)
        ],
        "snapshots": snapshots,
        "chart": allowance
        and chart_data(allowance, recording.answers, [row.number for row in rows]),
    }
    plain = [redactor.row(row) for row in verdict.trace]
    lines = [f"{verdict.name} is {verdict.verdict}: {detail}"]
    return fragment(data, "\n".join([*lines, *(line for _, line in timeline(plain))]))


def _snapshots(
    recording: Recording, rows: list[Row], redactor: Redactor
) -> tuple[list[Data], list[int | None]]:
    """The different sets of keys, and the index of each row's. Redis runs a step as a unit, so the
    rows inside one all show the keys as the whole step left them."""
    snapshots: list[Data] = []
    indexes: list[int | None] = []
    before = NO_KEYS
    for row in rows:
        snapshot = recording.snapshots.get(row.number)
        if indexes and row.kind in INSIDE_A_STEP:
            indexes.append(indexes[-1])
        elif snapshot:
            keys, before = keys_data(snapshot, before, row.time, redactor), snapshot
            if keys not in snapshots:
                snapshots.append(keys)
            indexes.append(snapshots.index(keys))
        else:
            indexes.append(None)
    return snapshots, indexes
