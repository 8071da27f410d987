"""Keeps secrets, log text and this machine's details out of a report that will be shared.

Give it whole text, and shorten the result. A secret that is already cut short may not be found.
"""

import json
import os
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote, quote_plus

from ratetraps.lab import Lab
from ratetraps.lab.logs import QUOTED_LOG
from ratetraps.lab.trace import Row
from ratetraps.report.secrets import URL_PASSWORD, Secrets
from ratetraps.search.verdict import Verdict
from ratetraps.subject.route import Route

HIDDEN = "[hidden]"
_LEFT_OUT = "text left out"
_SHORT = 4  # a value of this length or less is also a part of many ordinary words
_COMMON_WORD = re.compile(r"[a-z]{1,8}")  # a password such as "redis" may be a name in the code too
_PREFIX = 16  # the code may cut a long credential short, so it is also known by how it starts
# Places that hold a secret, even if we do not know its value.
_SECRET_PLACES = [
    URL_PASSWORD,
    re.compile(r"^(AUTH|HELLO \d AUTH) (?P<secret>.+) -> "),
    re.compile(r"\bpassword=(?P<secret>[^\s&,)]+)", re.IGNORECASE),
    # pydantic's errors show the start and the end of the settings that it was given.
    re.compile(r"\binput_value=(?P<secret>.+), input_type="),
]
_ESCAPES: list[Callable[[str], str]] = [
    lambda text: text,
    lambda text: repr(text)[1:-1],
    lambda text: repr(text + '"')[1:-2],  # beside a double quote, a single one is escaped
    lambda text: repr(_bytes(text))[2:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: json.dumps(text, ensure_ascii=False)[1:-1],
]


class Redactor:
    """With no arguments, it hides nothing."""

    def __init__(
        self,
        secrets: Secrets | None = None,
        folders: Iterable[Path] = (),
        *,
        include_logs: bool = True,
    ) -> None:
        self.include_logs = include_logs
        self._in_source: list[re.Pattern[str]] = []
        self._in_output: list[re.Pattern[str]] = []
        if secrets:
            self._in_source = [_source_pattern(value) for value in secrets.credentials]
            self._in_output = [
                *_SECRET_PLACES,
                *(_pattern(value, by_prefix=True) for value in secrets.credentials),
                *(_pattern(value) for value in secrets.private - secrets.credentials),
            ]
        self._folders = _any_of(
            rf"(?<![\w.-]){re.escape(str(folder))}(?![\w.-])" for folder in folders if folder.name
        )

    @classmethod
    def after_run(
        cls,
        lab: Lab,
        path: Path | None = None,
        route: Route | None = None,
        command: str = "",
        *,
        include_logs: bool = True,
    ) -> "Redactor":
        """For a report on the file at `path`. Call it last: `lab` learns which settings the code
        loads only by running it."""
        project = [Path.cwd(), *(path.absolute().parents if path else ())]
        others = [os.environ.get("HOME", "/"), sys.prefix, sys.base_prefix, tempfile.gettempdir()]
        folders = [*project, Path(__file__).parents[2], *map(Path, others)]
        folders += [folder.resolve() for folder in folders]

        secrets = Secrets()
        for name, value in [*os.environ.items(), *lab.settings.variables]:
            if Path(value) not in folders:
                secrets.add_variable(name, value)
        # A server that the lab has stopped may not have reported its .env file.
        for file in {*lab.settings.files, *(folder / ".env" for folder in project)}:
            secrets.add_settings_file(file)
        for program in lab.settings.programs:
            secrets.add_source("\n".join(program.lines()))
        secrets.add_command(command)
        if route:
            secrets.add_route(route)
            if route.request_file:
                secrets.add_source(route.request_file.read_text("utf-8", errors="replace"))
        for target, headers, body in lab.settings.requests:
            secrets.add_route(Route(target, headers=dict(headers), body=body))
        return cls(secrets, folders, include_logs=include_logs)

    def source(self, text: str) -> str:
        return _hide(text, self._in_source)

    def output(self, text: str) -> str:
        """For what the file printed, raised, sent or stored."""
        if not self.include_logs:
            text = QUOTED_LOG.sub(f"(log: {_LEFT_OUT})", text)
        return self._folders.sub("...", _hide(text, self._in_output))

    def row(self, row: Row) -> Row:
        if self.include_logs or row.kind not in ("output", "script-output"):
            return row._replace(text=self.output(row.text))
        if not row.origin:
            return row._replace(text=f"the script logs ({_LEFT_OUT})")
        place = f", line {row.origin.line}" if row.origin.line else ""
        return row._replace(text=f"logs at level {row.origin.level}{place} ({_LEFT_OUT})")

    def verdict(self, verdict: Verdict) -> Verdict:
        return replace(
            verdict,
            detail=self.output(verdict.detail),
            trace=[self.row(row) for row in verdict.trace],
            error=verdict.error and self.output(verdict.error),
            finding=None,  # its facts hold the same texts
        )


def _hide(text: str, patterns: Iterable[re.Pattern[str]]) -> str:
    """All the patterns search the original text, so two secrets that overlap are both found."""
    spans = sorted(found.span("secret") for pattern in patterns for found in pattern.finditer(text))
    parts, position = list[str](), 0
    for start, end in spans:
        if start >= position:
            parts += [text[position:start], HIDDEN]
        position = max(position, end)
    return "".join([*parts, text[position:]])


def _source_pattern(value: str) -> re.Pattern[str]:
    """A value that could be a name in the code is hidden only as a whole string, or in a URL."""
    if len(value) <= _SHORT or _COMMON_WORD.fullmatch(value):
        forms = _any_of(map(re.escape, _forms(value))).pattern
        return re.compile(rf"""(?<=["'`:])(?P<secret>{forms})(?=["'`@])""")
    return _pattern(value)


def _pattern(value: str, *, by_prefix: bool = False) -> re.Pattern[str]:
    forms = set(_forms(value))
    choices = _any_of(map(re.escape, forms)).pattern
    if len(value) <= _SHORT:
        return re.compile(rf"(?<![A-Za-z\d])(?P<secret>{choices})(?![A-Za-z\d])")
    if by_prefix and len(value) > _PREFIX:
        starts = _any_of(re.escape(form[:_PREFIX]) for form in forms).pattern
        choices += rf"|(?:{starts})[\w.~+/=%-]*"
    return re.compile(f"(?P<secret>{choices})")


def _forms(value: str) -> Iterator[str]:
    """The ways in which a program may write a value. It may be escaped twice, as when a dict is
    logged as JSON."""
    raw = _bytes(value)
    yield from (quote(raw), quote(raw, safe=""), quote_plus(raw), value.lower())
    for text in {value, raw.decode("latin-1")}:  # the second is how an app reads a header's bytes
        yield from (outer(inner(text)) for inner in _ESCAPES for outer in _ESCAPES)


def _bytes(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(set(patterns), key=len, reverse=True)) or "(?!)")
