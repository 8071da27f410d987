"""What an HTTP response tells a client about its limit.

There are three forms. Each of these says that 4 requests are left, until a reset in 30 s:

    X-RateLimit-Remaining: 4 and X-RateLimit-Reset: 30, also as X-Rate-Limit-* and RateLimit-*
    RateLimit: limit=10, remaining=4, reset=30
    RateLimit: "default";r=4;t=30
"""

import re
from contextlib import suppress
from datetime import datetime
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple

from ratetraps.protocol import HttpResponse

_PREFIXES = ("x-ratelimit-", "x-rate-limit-", "ratelimit-")
_NUMBER = r"-?\d{1,20}(?:\.\d+)?"
_UNIX_SECONDS, _UNIX_MILLISECONDS = 1e9, 1e12  # a Reset from here on is a time, and not a wait


class Told(NamedTuple):
    """One form's values, as they were written. Either may be empty."""

    remaining: str
    reset: str

    def __str__(self) -> str:
        parts = [("Remaining", self.remaining), ("Reset", self.reset)]
        return ", ".join(f"{name} {value}" for name, value in parts if value)

    @property
    def requests_left(self) -> int | None:
        return int(float(self.remaining)) if re.fullmatch(_NUMBER, self.remaining) else None

    def seconds_to_reset(self, unix_time: float) -> float | None:
        if re.fullmatch(_NUMBER, self.reset) and (number := float(self.reset)) >= _UNIX_SECONDS:
            return max(0, (number / 1000 if number >= _UNIX_MILLISECONDS else number) - unix_time)
        return seconds_until(self.reset, unix_time)


def told_by(response: HttpResponse) -> list[Told]:
    """One entry for each form that the response has."""
    headers = {name: value.strip() for name, value in response["headers"].items()}
    forms = [
        Told(headers.get(f"{prefix}remaining", ""), headers.get(f"{prefix}reset", ""))
        for prefix in _PREFIXES
    ]
    combined = headers.get("ratelimit", "")
    forms.append(Told(_field("remaining", combined), _field("reset", combined)))
    policies = [Told(_field("r", policy), _field("t", policy)) for policy in combined.split(",")]
    if policies := [policy for policy in policies if policy.remaining]:
        # The policy with the fewest requests left decides. Of several, the one that resets last.
        forms.append(min(policies, key=lambda p: (float(p.remaining), -float(p.reset or 0))))
    return [told for told in dict.fromkeys(forms) if any(told)]


def retry_after_header(response: HttpResponse) -> str:
    return response["headers"].get("retry-after", "").strip()


def seconds_until(text: str, unix_time: float) -> float | None:
    """`text` is a number of seconds, an HTTP date, or an ISO date with a time zone."""
    if re.fullmatch(_NUMBER, text):
        return max(0, float(text))
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(text):
            return max(0, mktime_tz(date) - unix_time)
        if (moment := datetime.fromisoformat(text)).tzinfo:
            return max(0, moment.timestamp() - unix_time)
    return None


def _field(name: str, text: str) -> str:
    found = re.search(rf"(?:^|[\s,;]){name}=({_NUMBER})", text)
    return found[1] if found else ""
