"""Keeps credentials and this machine's details out of a page that will be shared.

The page itself has no use for them. But a limiter may print them, raise them or put them in a key.
"""

import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

HIDDEN = "[hidden]"
# Shorter values are such as "1" or "json". To hide those would garble the page.
_MIN_CREDENTIAL, _MIN_VARIABLE = 5, 10
_PREFIX = 16  # the lab cuts long text short, so a long credential is known by how it starts


class Redactor:
    """With no arguments, it hides nothing."""

    def __init__(
        self,
        credentials: Iterable[str] = (),
        variables: Iterable[str] = (),
        folders: Iterable[Path] = (),
    ) -> None:
        self._credentials = _any_of(_pattern(form) for v in credentials for form in _forms(v))
        self._variables = _any_of(re.escape(v) for v in variables if len(v) >= _MIN_VARIABLE)
        self._folders = _any_of(
            rf"(?<![\w.-]){re.escape(str(folder))}(?![\w.-])" for folder in folders if folder.name
        )

    @classmethod
    def for_this_machine(cls, files: Iterable[Path], credentials: Iterable[str] = ()) -> "Redactor":
        folders = [
            Path.cwd(),
            Path(__file__).parents[2],
        ]
        folders += [folder for file in files for folder in file.absolute().parents]
        others = [os.environ.get("HOME", "/"), sys.prefix, sys.base_prefix, tempfile.gettempdir()]
        folders += map(Path, others)
        folders += [folder.resolve() for folder in folders]
        variables = [value for value in os.environ.values() if Path(value) not in folders]
        return cls(credentials, variables, folders)

    def source(self, text: str) -> str:
        return self._credentials.sub(HIDDEN, text)

    def output(self, text: str) -> str:
        """For what the file printed, raised, sent or stored."""
        return self._folders.sub("...", self._variables.sub(HIDDEN, self.source(text)))


def _forms(value: str) -> Iterator[str]:
    """A header's value, and the tokens in such as `Bearer TOKEN` or `a=TOKEN; b=TOKEN`. Each comes
    as it was given, as an app reads its bytes, and as it would be in a URL."""
    tokens = [token for token in re.split(r'[\s;,=:"]+', value) if len(token) > len("Bearer")]
    for text in [value, *tokens] if len(value) >= _MIN_CREDENTIAL else []:
        raw = text.encode(errors="surrogateescape")
        yield from (text, raw.decode("latin-1"), quote(raw, safe=""))


def _pattern(credential: str) -> str:
    if len(credential) <= _PREFIX:
        return re.escape(credential)
    return rf"{re.escape(credential)}|{re.escape(credential[:_PREFIX])}[\w.~+/=%-]*"


def _any_of(patterns: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(sorted(set(patterns), key=len, reverse=True)) or "(?!)")
