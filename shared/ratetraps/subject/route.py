"""The HTTP request that an audit sends to an app, and how it differs from user to user."""

import hashlib
import re
import string
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from ipaddress import IPv4Address, ip_address
from pathlib import Path
from urllib.parse import quote

from ratetraps.lab import CannotJudge
from ratetraps.protocol import HttpRequest
from ratetraps.subject.request_file import parts_for

_TOKEN = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
# Neither range is routed on the internet, nor is it one that apps usually trust as their own.
_NUMBERED_USERS, _NAMED_USERS = IPv4Address("198.18.0.0"), IPv4Address("100.64.0.0")


@dataclass(frozen=True)
class Route:
    """Users always differ by their address. They may also differ by the `user_header`, or by what
    the `request_file` builds for them."""

    path: str = "/"
    method: str = "GET"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: str = ""
    user_header: str | None = None
    refused: int = 429
    request_file: Path | None = None
    proxy: str | None = None  # every request comes from this address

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
        try:
            ip_address(self.proxy or _NAMED_USERS)
        except ValueError:
            raise CannotJudge(f"the proxy must be an IP address: {self.proxy!r}") from None

    @property
    def is_by_address(self) -> bool:
        """Whether the address is all that tells two users apart."""
        return not self.user_header and self.of("ana") == self.of("ben")

    def of(self, user: str) -> "Route":
        """With what the request file gives for this user."""
        if not self.request_file:
            return self
        parts = parts_for(user, self.request_file)
        parts["headers"] = {**self.headers, **parts["headers"]}
        return replace(self, request_file=None, **parts)

    def request(self, user: str, address: str | None = None) -> HttpRequest:
        """`address` is the client's. By default, each user has one."""
        if self.request_file:
            return self.of(user).request(user, address)
        address = address or address_of(user)
        body = _as_bytes(self.body)
        headers = {"host": "localhost"}
        if body:
            kind = "json" if body.lstrip().startswith(("{", "[")) else "x-www-form-urlencoded"
            headers |= {"content-type": f"application/{kind}", "content-length": str(len(body))}
        headers |= {name.lower(): _as_bytes(value) for name, value in self.headers.items()}
        if self.user_header:
            headers[self.user_header.lower()] = header_value(user)
        if self.proxy:
            headers["x-forwarded-for"] = address
        return {
            "method": self.method.upper(),
            "target": quote(self.path, safe=string.punctuation),
            "headers": headers,
            "body": body,
            "address": self.proxy or address,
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
