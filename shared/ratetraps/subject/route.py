"""The HTTP request that an audit sends to an app, and how it differs from user to user."""

import hashlib
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cache
from ipaddress import IPv4Address
from urllib.parse import quote

from ratetraps.lab import CannotJudge
from ratetraps.protocol import HttpRequest

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# Neither range is routed on the internet, nor is it one that apps usually trust as their own.
_NUMBERED_USERS, _NAMED_USERS = IPv4Address("198.18.0.0"), IPv4Address("100.64.0.0")


@dataclass(frozen=True)
class Route:
    """Without a `user_header`, users differ by their address."""

    path: str = "/"
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str = ""
    user_header: str | None = None
    refused: int = 429

    def __post_init__(self) -> None:
        if not self.path.startswith("/"):
            raise CannotJudge(f"the path must start with a slash: {self.path!r}")
        if not _TOKEN.fullmatch(self.method):
            raise CannotJudge(f"not an HTTP method: {self.method!r}")
        for name in [*self.headers, *([] if self.user_header is None else [self.user_header])]:
            if not _TOKEN.fullmatch(name):
                raise CannotJudge(f"not the name of a header: {name!r}")
        for name, value in self.headers.items():
            if not value.isprintable():
                raise CannotJudge(f"the header {name} has a control character: {value!r}")
        if not 300 <= self.refused <= 599:
            raise CannotJudge(f"the status of a refusal must be from 300 to 599: {self.refused}")

    def request(self, user: str) -> HttpRequest:
        body = _as_bytes(self.body)
        headers = {"host": "localhost"}
        if body:
            kind = "json" if body.lstrip().startswith(("{", "[")) else "x-www-form-urlencoded"
            headers |= {"content-type": f"application/{kind}", "content-length": str(len(body))}
        headers |= {name.lower(): _as_bytes(value) for name, value in self.headers.items()}
        if self.user_header:
            headers[self.user_header.lower()] = header_value(user)
        return {
            "method": self.method.upper(),
            "target": quote(self.path, safe=string.punctuation),
            "headers": headers,
            "body": body,
            "address": address_of(user),
            "port": 50000,
            "refused": self.refused,
        }


def header_value(user: str) -> str:
    """Percent-encodes what a header cannot carry, and % itself, so that users stay distinct."""
    return quote(user, safe=string.punctuation.replace("%", ""))


@cache
def address_of(user: str) -> str:
    """Scenarios number their many users, so those cannot collide. The few named ones are hashed."""
    if numbered := re.fullmatch(r"user([1-9]\d{0,4})", user):
        return str(_NUMBERED_USERS + int(numbered[1]))
    return str(_NAMED_USERS + int(hashlib.sha256(user.encode()).hexdigest(), 16) % 2**22)


def _as_bytes(text: str) -> str:
    """UTF-8, with one character for each byte, as the protocol carries it."""
    return text.encode(errors="surrogateescape").decode("latin-1")
