"""Finds the values that a report must hide. redact.py hides them.

There are two classes of value. A *credential*, such as a password or a token, is hidden everywhere.
A *private* value is any other setting or request data that might be sensitive. It is hidden in
what the code sent, stored, raised and logged, but not in the source, which must stay readable.
"""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from io import StringIO
from pathlib import Path
from typing import Any
from urllib.parse import unquote, unquote_plus

from dotenv.parser import parse_stream

from ratetraps.subject.route import Route

# The password runs to the URL's last @, because people forget to escape an @ or a / in it. Digits
# and a slash are a port, as in http://host:80/users/@ana.
URL_PASSWORD = re.compile(r"""://[^\s:/@"'`]*:(?!\d+/)(?P<secret>((?!://)[^\s"'`])+)@""")
_PASSWORD_WORDS = "password|passwd|passphrase|secret"
_CREDENTIAL_NAME = re.compile(
    rf"({_PASSWORD_WORDS}|token|credentials?|authorization|cookie|apikey|[_-](pwd|keys?)"
    r"|(^|[_-])(pass|pw|auth|pin|otp))\d*$",
    re.IGNORECASE,
)
# As in password="x", "password": "x", getenv("PASSWORD", "x") and env.PASSWORD ?? "x". A limiter's
# source is full of harmless names with `key` and `token`, so those words alone do not count.
_CREDENTIAL_IN_SOURCE = re.compile(
    rf"({_PASSWORD_WORDS}|(secret|api|access|private)_?key|(api|access|auth)_?token|_pass|_pwd)"
    r"""(["']?\]?(: \w+)? *(=|:|\?\?|\|\|)|(?-i:(?<=[A-Z]))["'](, *(default=)?|\) or)) *"""
    r"""b?(?P<quote>["'`])(?P<secret>(\\.|[^\\\n])+?)(?P=quote)""",
    re.IGNORECASE,
)
_PLACEHOLDER = re.compile(r"\$?\{.*\}|%(\(\w+\))?s")  # as in f"redis://:{password}@host"
_SWITCH = re.compile(r".?|\d\d|true|false|yes|no|on|off|none|null", re.IGNORECASE)
_WORD_OR_NUMBER = re.compile(r"[A-Za-z_]+|\d+")
_MEDIA_TYPE = re.compile(r"(application|text|image|multipart)/[\w.+-]+")
_HARMLESS_HEADER = re.compile(
    r"accept(-.*)?|content-(type|length|encoding|language)|user-agent|host|origin|connection"
    r"|cache-control|x-requested-with|x-forwarded-proto",
    re.IGNORECASE,
)
_CODE_SUFFIXES = {".lua", ".py", ".js", ".ts", ".html"}
_MAX_FILE_BYTES = 100_000  # a larger file is data, not settings
# To hide shorter values, such as "1" or "json", would make a report unreadable.
_MIN_REQUEST_VALUE, _MIN_SETTING, _MIN_RANDOM = 5, 10, 6


@dataclass(frozen=True)
class Secrets:
    credentials: set[str] = field(default_factory=set)
    private: set[str] = field(default_factory=set)

    def add_variable(self, name: str, value: str) -> None:
        value = value.strip()
        self._add_url_passwords(value)
        if _CREDENTIAL_NAME.search(name):
            self._add_credential(value)
        elif len(value) >= _MIN_SETTING or _looks_random(value):
            self.private.add(value)

    def add_settings_file(self, path: Path) -> None:
        """A .env or JSON file, or a file that holds one value, as a Docker secret does."""
        text = _read_text(path)
        for name, value in _json_values(text):
            self.add_variable(name, value)
        for binding in parse_stream(StringIO(text)):
            if binding.key and binding.value:
                self.add_variable(binding.key, binding.value)
                # Other libraries read backslashes differently, so add it as it is written too.
                written = binding.original.string.partition("=")[2].strip().strip("\"'")
                self.add_variable(binding.key, written)
        if len(text.split()) == 1:
            self.add_variable(path.name, text)

    def add_source(self, source: str) -> None:
        self._add_url_passwords(source)
        for found in _CREDENTIAL_IN_SOURCE.finditer(source):
            if not _PLACEHOLDER.fullmatch(found["secret"]):
                # As it is written, and as the program sees it.
                self._add_credential(found["secret"])
                self._add_credential(re.sub(r"""\\([\\"'])""", r"\1", found["secret"]))

    def add_command(self, command: str) -> None:
        """A shell command, which may have NAME=value, --name=value or --name value in it."""
        value = r"""(?:"([^"]*)"|'([^']*)'|([^\s"';&|-][^\s;&|]*))"""
        self._add_url_passwords(command)
        for found in re.finditer(rf"(?:([\w.-]+)=|(?<!\S)(--?[\w-]+) +){value}", command):
            name, text = filter(None, found.groups()) if any(found.groups()[2:]) else ("", "")
            if _CREDENTIAL_NAME.search(name) or (
                _looks_random(text) and not re.search("[$:/.]", text)
            ):
                self.add_variable(name, text)

    def add_route(self, route: Route) -> None:
        for name, value in route.headers.items():
            if not _HARMLESS_HEADER.fullmatch(name):
                self._add_request_value(name, value)
        path, _, query = route.path.partition("?")
        for segment in map(unquote, path.split("/")):
            if _looks_random(segment):
                self.credentials.add(segment)
            else:
                self.add_variable("", segment)
        body = _json_values(route.body) or _form_values(route.body)
        for name, value in [*_form_values(query), *body]:
            self._add_request_value(name, value)

    def _add_request_value(self, name: str, value: str) -> None:
        self._add_url_passwords(value)
        if _CREDENTIAL_NAME.search(name):
            self._add_credential(value)
        elif not _MEDIA_TYPE.fullmatch(value):
            self._add_unnamed(value)

    def _add_url_passwords(self, text: str) -> None:
        for found in URL_PASSWORD.finditer(text):
            if not _PLACEHOLDER.fullmatch(password := found["secret"]):
                self._add_credential(password)
                self._add_credential(unquote(password))

    def _add_credential(self, value: str) -> None:
        if not _SWITCH.fullmatch(value):
            self.credentials.add(value)
            self._add_unnamed(value)

    def _add_unnamed(self, value: str) -> None:
        """The value, and the tokens in one such as `Bearer TOKEN` or `a=TOKEN; b=TOKEN`."""
        without_labels = re.sub(r"^(Bearer|Basic|Token) |(?<![^\s;,])\w+=(?=[^=])", " ", value)
        for text in [value, *re.split(r'[\s;,:"]+', without_labels)]:
            if len(text) >= _MIN_REQUEST_VALUE:
                (self.private if _WORD_OR_NUMBER.fullmatch(text) else self.credentials).add(text)


def _looks_random(text: str) -> bool:
    """It has both letters and digits, as a generated token does."""
    has_both = re.search(r"\d.*\d", text) and re.search("[A-Za-z]", text)
    return len(text) >= _MIN_RANDOM and bool(has_both)


def _read_text(path: Path) -> str:
    """Empty for a file that cannot hold settings. A pipe is not opened, since that could block."""
    with suppress(OSError, ValueError):
        is_data = path.is_file() and path.suffix not in _CODE_SUFFIXES
        if is_data and 0 < path.stat().st_size <= _MAX_FILE_BYTES:
            return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _form_values(text: str) -> list[tuple[str, str]]:
    """Each value as it is written, and decoded. A part with no = is a value with no name."""
    parts = [part.partition("=") for part in text.split("&")]
    pairs = [(name, value) if equals else ("", name) for name, equals, value in parts]
    return [*pairs, *((unquote_plus(name), unquote_plus(value)) for name, value in pairs)]


def _json_values(text: str) -> list[tuple[str, str]]:
    """Each string and number, with the name of its field. Empty if `text` is not JSON."""

    def walk(name: str, value: Any) -> Iterator[tuple[str, str]]:
        if isinstance(value, dict):
            for key, item in value.items():
                yield from walk(key, item)
        elif isinstance(value, list):
            for item in value:
                yield from walk(name, item)
        elif isinstance(value, str):
            yield name, value

    try:
        return list(walk("", json.loads(text, parse_int=str, parse_float=str)))
    except ValueError:
        return []
