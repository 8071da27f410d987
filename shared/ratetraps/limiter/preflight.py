"""CORS preflights: the OPTIONS request that a browser sends by itself, before the real one.

They must not spend the user's quota, or a browser would get only half of it. But any client can
send one, so they have a quota of their own. It is larger, because a browser can read a 429 only if
the preflight before it was admitted.
"""

from collections.abc import Sequence

from .requests import Request, header_of, method_of
from .rules import Rule, TokenBucket

_FACTOR = 5


def is_preflight(request: Request) -> bool:
    """A browser's preflight has no credentials and no body. With either, it is a real request."""
    return (
        method_of(request) == "OPTIONS"
        and all(header_of(request, name) for name in ("origin", "access-control-request-method"))
        and not any(header_of(request, name) for name in ("authorization", "cookie"))
        and not header_of(request, "transfer-encoding")
        and header_of(request, "content-length") in ("", "0")
    )


def preflight_rules(rules: Sequence[Rule]) -> list[Rule]:
    return [
        TokenBucket(
            min(_FACTOR * rule.limit, int(rule.period * 10**6), 10**9),  # a bucket's own bounds
            rule.period,
            name=f"preflight-{rule.key_suffix.decode()}",
        )
        for rule in rules
    ]
