"""Writing to the terminal. Rich sees to NO_COLOR and pipes; nothing is read as its markup."""

import codecs
import io
import sys
import textwrap
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING

import click

from ratetraps.lab.trace import Row
from ratetraps.promises.registry import TITLES
from ratetraps.report.abbreviate import short_detail
from ratetraps.report.timeline import WIDTH, Style, printable, timeline
from ratetraps.search.verdict import Verdict

if TYPE_CHECKING:
    from rich.console import Console

Part = str | tuple[str, str]  # text, or text and its style
BADGES = {
    "kept": ("kept", "green"),
    "broken": ("BROKEN", "bold red"),
    "unknown": ("UNKNOWN", "bold yellow"),
    "waived": ("waived", "cyan"),
    "accepted": ("accepted", "cyan"),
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


_ASCII_FOR = {"\N{BULLET}": "*", "\N{BOX DRAWINGS LIGHT HORIZONTAL}": "-"}  # Rich's own marks
_capturing = False


def tolerate_any_locale() -> None:
    """Where the terminal's encoding lacks a character, print an escape for it."""

    def escape(error: UnicodeError) -> tuple[str, int]:
        assert isinstance(error, UnicodeEncodeError)
        text = error.object[error.start : error.end].translate(str.maketrans(_ASCII_FOR))
        return text.encode("ascii", "backslashreplace").decode(), error.end

    codecs.register_error("ratetraps", escape)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="ratetraps")


def encodable(text: str) -> str:
    """The text as it will be printed."""
    return text.encode(sys.stdout.encoding, sys.stdout.errors or "strict").decode(
        sys.stdout.encoding
    )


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
def working(text: str) -> Iterator[Callable[[str], None]]:
    """A spinner, on a terminal only. It gives a function that changes the text."""
    if console().is_terminal and not _capturing:
        spinner = "line" if console().options.ascii_only else "dots"
        with console().status(text, spinner=spinner) as status:
            yield status.update
    else:
        yield lambda _: None


def verdict_row(verdict: Verdict, detail: str | None = None) -> None:
    """The promise's name, its verdict and its title. What went wrong follows, on its own lines."""
    badge, style = BADGES[verdict.state]
    lead = (f"  {verdict.name:<12}", (f"{badge:<9}", style))
    text, title = short_detail(detail or verdict.detail), TITLES.get(verdict.name, "")
    if verdict.verdict == "kept":
        tests = "quick tests only" if verdict.quick_only else text
        paragraph(f"{title} ({tests})", *lead, style="dim")
    else:
        say(*lead, (title, "dim" if verdict.is_excused else "bold"))
        paragraph(text, "    ", style="dim" if verdict.is_excused else "")


def verdict_rows(verdicts: Iterable[Verdict]) -> list[Verdict]:
    """Print each verdict as it arrives."""
    seen: list[Verdict] = []
    with working("checking"):
        for verdict in verdicts:
            verdict_row(verdict, repeated(verdict, seen))
            seen.append(verdict)
    return seen


def repeated(verdict: Verdict, earlier: Iterable[Verdict]) -> str | None:
    """What to say in place of a failure that has been described already."""
    same = (other.name for other in earlier if other.detail == verdict.detail)
    name = next(same, None) if verdict.verdict != "kept" else None
    return f"For the same reason as {name}." if name else None


def draw(rows: list[Row]) -> None:
    draw_lines(timeline(rows))


def draw_lines(lines: list[tuple[Style, str]]) -> None:
    for kind, line in lines:
        say((line, _ROW_STYLES.get(kind, "")))


@contextmanager
def prompt(text: str) -> Iterator[None]:
    """A last line, which a terminal shows only until the block ends."""
    if not console().is_terminal or console().is_dumb_terminal:
        say(text)
        yield
        return
    console().print(text, style="cyan", end="")
    try:
        yield
    finally:
        print("\r\x1b[K", end="", flush=True)  # back to the start of the line, and erase it


def page(show: Callable[[], object], *, always: bool = False) -> None:
    """What `show` prints goes to the user's pager, by default only if it would not fit."""
    text = encodable(_captured(show))
    if sys.stdout.isatty() and (always or text.count("\n") >= console().height):
        click.echo_via_pager(text.removesuffix("\n"))
    else:
        print(text, end="", flush=True)


def height_of(show: Callable[[], object]) -> int:
    return _captured(show).count("\n")


def _captured(show: Callable[[], object]) -> str:
    global _capturing
    _capturing = True
    try:
        with console().capture() as capture:
            show()
    finally:
        _capturing = False
    return capture.get()
