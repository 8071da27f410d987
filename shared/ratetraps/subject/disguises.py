"""What a client can change in its own request, to seem like another client."""

from base64 import b64encode
from collections.abc import Callable, Iterator
from ipaddress import IPv4Address
from itertools import count
from typing import NamedTuple

from ratetraps.protocol import HttpRequest

_FORGED_ADDRESSES = IPv4Address("192.0.2.1")
_FORWARDING_HEADERS = (
    *("X-Real-IP", "X-Client-IP", "Client-IP", "True-Client-IP", "CF-Connecting-IP"),
    *("Fastly-Client-IP", "X-Cluster-Client-IP", "X-Forwarded", "Forwarded-For"),
)
_NAMING_HEADERS = ("X-API-Key", "X-Auth-Token", "X-User-Id", "X-Client-Id", "User-Agent")
_COOKIES = ("session", "sessionid", "session_id", "sid", "connect.sid", "token", "user", "user_id")
_PARAMETERS = ("api_key", "apikey", "key", "token", "access_token", "user", "user_id", "client_id")


class Disguise(NamedTuple):
    kind: str  # a header's name, "query", or one of _SPELLINGS
    value: str = ""

    @property
    def changes_the_path(self) -> bool:
        return self.kind in _SPELLINGS

    def __str__(self) -> str:
        if self.changes_the_path:
            return f"spells the path with {self.kind}"
        if self.kind == "query":
            return f"adds ?{self.value} to the URL"
        return f"sends {self.kind}: {self.value}"

    def applied_to(self, request: HttpRequest, address: str) -> HttpRequest:
        """`address` is the client's true one."""
        changed, value = request.copy(), self.value
        path, mark, query = request["target"].partition("?")
        if self.changes_the_path:
            changed["target"] = _SPELLINGS[self.kind](path) + mark + query
        elif self.kind == "query":
            changed["target"] = f"{path}?{query}&{value}" if query else f"{path}?{value}"
        else:
            if self.kind == "X-Forwarded-For":
                # A proxy appends the address that it sees, and an app behind one rightly believes
                # that last entry. So it is there, and is true.
                value = f"{value}, {address}"
            changed["headers"] = request["headers"] | {self.kind.lower(): value}
        return changed


def _other_ending(path: str) -> str:
    return path[:-1] if path[1:].endswith("/") else f"{path}/"


def _percent_encoded(path: str) -> str:
    return f"/%{ord(path[1]):02X}{path[2:]}" if path[1:2].isalnum() else f"/%2E{path}"


_SPELLINGS: dict[str, Callable[[str], str]] = {
    "a changed slash at its end": _other_ending,
    "a double slash": lambda path: f"/{path}",
    "a dot segment": lambda path: f"/.{path}",
    "capital letters": str.upper,
    "a percent-encoded character": _percent_encoded,
    "an unrelated name": lambda path: "/no-such-page-4f9c",
}
# This one is no disguise. It shows whether the app gives its usual answer to every path.
UNRELATED_PATH = Disguise("an unrelated name")


def disguises(first_number: int = 0) -> Iterator[Disguise]:
    """Each has a value of its own, since a value that has been used may have no quota left."""
    numbers = count(first_number * 100)
    addresses = (str(_FORGED_ADDRESSES + number) for number in numbers)
    tokens = (f"madeup{number:016}" for number in numbers)
    for forged in (next(addresses), f"10.0.0.{1 + first_number % 250}", "unknown"):
        yield Disguise("X-Forwarded-For", forged)
    yield from (Disguise(header, next(addresses)) for header in _FORWARDING_HEADERS)
    yield Disguise("Forwarded", f"for={next(addresses)}")
    yield Disguise("Authorization", f"Bearer {next(tokens)}")
    yield Disguise("Authorization", f"Basic {b64encode(f'{next(tokens)}:x'.encode()).decode()}")
    yield from (Disguise(header, next(tokens)) for header in _NAMING_HEADERS)
    yield from (Disguise("Cookie", f"{name}={next(tokens)}") for name in _COOKIES)
    yield from (Disguise("query", f"{name}={next(tokens)}") for name in _PARAMETERS)
    yield from (Disguise(kind) for kind in _SPELLINGS if kind != UNRELATED_PATH.kind)
