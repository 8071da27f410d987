"""Writing to the terminal. Rich sees to NO_COLOR and pipes; nothing is read as its markup."""

import sys
import textwrap
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

from ratetraps.lab.trace import Row
from ratetraps.promises import Verdict
from ratetraps.report.timeline import WIDTH, printable, timeline

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]  # text, or text and its style
BADGES = {
    "kept": ("kept", "green"),
    "broken": ("BROKEN", "bold red"),
    "unknown": ("UNKNOWN", "bold yellow"),
    "waived": ("waived", "cyan"),
}
_ROW_STYLES = {
    "marked": "bold red",
    "nested": "dim",
    "outcome": "bold",
    "note": "cyan",
    "inner": "dim",
    "wait": "dim",
    "output": "yellow",
    "script-output": "yellow",
}


@cache
def console() -> "Console":
    from rich.console import Console  # late, so that it loads while the lab's processes start

    return Console(highlight=False, soft_wrap=True)


def say(*parts: Part) -> None:
    from rich.text import Text

    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    console().print(Text.assemble(*((printable(text), style) for text, style in styled)))


def paragraph(text: str, *lead: Part, style: str = "") -> None:
    """`text`, wrapped to hang beside `lead`."""
    indent = sum(len(part if isinstance(part, str) else part[0]) for part in lead)
    first, *rest = textwrap.wrap(printable(text), WIDTH - indent, break_on_hyphens=False) or [""]
    say(*lead, (first, style))
    for line in rest:
        say(" " * indent, (line, style))


def complain(text: str) -> None:
    print("ratetraps:", printable(text), file=sys.stderr)


@contextmanager
def working(text: str) -> Iterator[None]:
    """A spinner, on a terminal only."""
    if console().is_terminal:
        with console().status(text):
            yield
    else:
        yield


def verdict_row(verdict: Verdict, detail: str | None = None) -> None:
    badge, style = BADGES["waived" if verdict.waived else verdict.verdict]
    lead = (f"  {verdict.name:<12}", (f"{badge:<9}", style))
    paragraph(detail or verdict.detail, *lead, style="dim" if badge.islower() else "")


def verdict_rows(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Print each verdict as it arrives."""
    seen: list[Verdict] = []
    with working("checking"):
        for verdict in verdicts:
            verdict_row(verdict, "the same" if seen and seen[-1].detail == verdict.detail else None)
            seen.append(verdict)
    return seen


def draw(rows: list[Row]) -> None:
    for kind, line in timeline(rows):
        say((line, _ROW_STYLES.get(kind, "")))
