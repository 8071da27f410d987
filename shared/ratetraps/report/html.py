"""Verdicts as one HTML page that needs no other file, with a viewer for each recorded run."""

import base64
import hashlib
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from html import escape
from pathlib import Path

from ratetraps.promises.registry import TITLES
from ratetraps.report.abbreviate import short_detail
from ratetraps.report.fragment import timeline_fragment
from ratetraps.report.recording import Recording
from ratetraps.report.redact import Redactor
from ratetraps.report.timeline import printable
from ratetraps.search.verdict import Verdict

_HERE = Path(__file__).parent
_SIGNS = {"broken": "✕", "unknown": "?", "waived": "○", "accepted": "○", "kept": "✓"}
_NOTICE = (
    "This page contains the source of each file that it steps through, and what that file sent, "
    "stored and raised. Known secrets are hidden. Share it as you would share the source."
)
_WITH_LOGS = "It also contains what the file printed and logged."
_WITHOUT_LOGS = "Printed and logged text is left out. To include it, add --include-logs."


@dataclass(frozen=True)
class Section:
    """The verdicts on one file. The mappings go by the name of the promise."""

    title: str
    verdicts: Sequence[Verdict]
    recordings: Mapping[str, Recording]
    remarks: Mapping[str, Sequence[str]] = field(default_factory=dict)
    summary: str = ""
    left_out: Mapping[str, str] = field(default_factory=dict)  # each with why


def document(title: str, sections: Sequence[Section], backend: str, redactor: Redactor) -> str:
    viewer = _HERE / "viewer"
    style = _join([*sorted(viewer.glob("*.css")), _HERE / "page.css"])
    script = _join(sorted(viewer.glob("*.js")))
    # Only this script and this style may run, and the page may fetch nothing.
    policy = (
        f"default-src 'none'; script-src '{_digest(script)}'; style-src '{_digest(style)}'; "
        "base-uri 'none'; form-action 'none'"
    )
    logs = _WITH_LOGS if redactor.include_logs else _WITHOUT_LOGS
    unfolded = sum(len(section.recordings) for section in sections) <= 2 or len(sections) <= 2
    contents = "".join(
        f'<li><a href="#s{number}">{_text(section.title, redactor)}</a> ({_tally(section)})</li>'
        for number, section in enumerate(sections, 1)
    )
    contents = f'<nav aria-label="Contents"><ul>{contents}</ul></nav>' if len(sections) > 2 else ""
    command = _text(shlex.join(["ratetraps", *map(redactor.output, sys.argv[1:])]), redactor)
    body = "\n".join(
        part
        for number, section in enumerate(sections, 1)
        for part in _section(section, f"s{number}", redactor, unfolded)
    )
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{_text(title, redactor)}</title>
<style>{style}</style>
</head>
<body class="rtv-page">
<main>
<h1>{_text(title, redactor)}</h1>
<p>Made on {date.today()} by <code>{command}</code></p>
<p class="notice">{_NOTICE} {logs} Every step is from a real run, on the {backend} backend.</p>
{contents}
{body}
</main>
<script>{script}</script>
</body>
</html>
"""


def _section(section: Section, anchor: str, redactor: Redactor, unfolded: bool) -> Iterator[str]:
    yield f'<h2 id="{anchor}">{_text(section.title, redactor)}</h2>'
    yield f"<p><strong>{_tally(section)}.</strong> {_text(section.summary, redactor)}</p>"
    if not section.verdicts:
        return
    yield "<table><thead><tr><th>promise</th><th>verdict</th><th>detail</th></tr></thead><tbody>"
    for verdict in section.verdicts:
        name, state = escape(verdict.name), verdict.state
        if verdict.name in section.recordings:
            name = f'<a href="#{anchor}-{name}">{name}</a>'
        remarks = [*_remarks(verdict), *section.remarks.get(verdict.name, ())]
        small = "".join(f"<small>{_text(remark, redactor)}</small>" for remark in remarks)
        yield (
            f'<tr class="{state}"><th scope="row">{name}</th>'
            f'<td><span aria-hidden="true">{_SIGNS[state]}</span> {state}</td>'
            f"<td><b>{escape(TITLES.get(verdict.name, ''))}.</b> "
            f"{_text(verdict.detail, redactor)}{small}</td></tr>"
        )
    for name, reason in section.left_out.items():
        why = _text(f"This is because {reason}.", redactor)
        yield f'<tr><th scope="row">{escape(name)}</th><td>left out</td><td>{why}</td></tr>'
    yield "</tbody></table>"
    for name, recording in section.recordings.items():
        yield f'<details id="{anchor}-{escape(name)}"{" open" if unfolded else ""}>'
        yield f"<summary>{escape(name)}, step by step</summary>"
        yield timeline_fragment(recording, redactor)
        yield "</details>"


def _tally(section: Section) -> str:
    states = [verdict.state for verdict in section.verdicts]
    counts = [f"{states.count(state)} {state}" for state in _SIGNS if state in states]
    return ", ".join(counts) or "not checked yet"


def _remarks(verdict: Verdict) -> Iterator[str]:
    if verdict.waived:
        yield f"Without the waiver, it is {verdict.verdict}."
    elif verdict.in_baseline:
        yield f"It is {verdict.verdict}, and the baseline accepts that."
    if verdict.same_as:
        yield f"The same exception breaks {verdict.same_as}."
    elif verdict.replay:
        yield f"To run only this test, add --replay {verdict.replay}"


def _text(text: str, redactor: Redactor) -> str:
    return escape(printable(short_detail(redactor.output(text))))


def _join(files: list[Path]) -> str:
    return "\n".join(file.read_text(encoding="utf-8") for file in files)


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
