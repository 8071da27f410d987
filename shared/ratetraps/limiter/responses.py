"""What the middleware tells a client: the quota headers, and the refusals."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from .layer import Decision
from .rules import Rule

Headers = list[tuple[str, str]]
Reason = tuple[int, str]

# 429 says that the client asked too much, and 503 that the fault is the service's.
TOO_FAST = 429, "Too many requests. Slow down, and try again later."
TOO_MANY = 429, "Too many requests at once. Wait for one of yours to finish."
OVERLOADED = 503, "The service is overloaded. Try again later."
_TOO_COSTLY = 429, "This request costs more than your whole quota."
_UNCHECKED = 503, "The service cannot check your quota. Try again later."


class Refusal(NamedTuple):
    status: int
    headers: Headers
    body: bytes

    def body_for(self, method: str) -> bytes:
        return b"" if method == "HEAD" else self.body


def refusal(
    decision: Decision, reason: Reason, *, fail_open: bool = True, quota: Headers | None = None
) -> Refusal:
    headers = list(quota or [])
    if decision.retry_after == math.inf:
        reason = _TOO_COSTLY
    else:
        if decision.without_redis and not fail_open:
            reason = _UNCHECKED
        # Rounded up, or a client that obeys it comes back too soon.
        headers.append(("retry-after", str(max(1, math.ceil(decision.retry_after)))))
    status, detail = reason
    body = json.dumps({"detail": detail}).encode()
    headers += [("content-type", "application/json"), ("content-length", str(len(body)))]
    return Refusal(status, headers, body)


def quota_headers(decision: Decision, rules: Sequence[Rule]) -> Headers:
    """Times are in seconds from now. A Unix time would mix Redis's clock with this server's."""
    if decision.dark or decision.without_redis or not decision.rule:
        return []
    remaining, reset = decision.remaining, math.ceil(decision.reset_after)
    # In the IETF's header, a refusal's window ends when Retry-After does.
    window = math.ceil(decision.retry_after) if 0 < decision.retry_after < math.inf else reset
    # Draft 12 calls the two numbers a and w. Clients that follow drafts 8 to 11 read r and t.
    left = f"a={remaining};w={window};r={remaining};t={window}"
    return [
        ("x-ratelimit-limit", str(decision.limit)),
        ("x-ratelimit-remaining", str(remaining)),
        ("x-ratelimit-reset", str(reset)),
        ("ratelimit-policy", ", ".join(dict.fromkeys(map(_policy, rules)))),
        ("ratelimit", f"{_policy_name(decision.rule)};{left}"),
    ]


def takes_quota_headers(status: int, header_names: Iterable[str]) -> bool:
    """Not if a limiter further in has spoken. Its 429 must not say that requests remain."""
    has_some = any(n.lower().startswith(("x-ratelimit-", "ratelimit")) for n in header_names)
    return status != 429 and not has_some


def _policy(rule: Rule) -> str:
    window = f";w={rule.period:.0f}" if rule.period % 1 == 0 else ""  # it must be whole seconds
    return f"{_policy_name(rule)};q={rule.limit}{window}"


def _policy_name(rule: Rule) -> str:
    name = f"{quote(rule.name)}-" if rule.name else ""
    return f'"{name}{rule.limit}-per-{rule.period:.15g}s"'


class BodyMeter:
    """Knows when a client has the whole response. That can be before the app has finished, and the
    client may then send its next request at once."""

    def __init__(self, method: str) -> None:
        self._method = method
        self._bytes_left = math.inf

    def start(self, status: int, headers: Headers) -> None:
        length = next((v.strip() for name, v in headers if name.lower() == "content-length"), "")
        if self._method == "HEAD" or status in (204, 304):
            self._bytes_left = 0
        else:
            self._bytes_left = int(length) if length.isdecimal() else math.inf

    def is_complete_with(self, chunk: bytes) -> bool:
        self._bytes_left -= len(chunk)
        return self._bytes_left <= 0
