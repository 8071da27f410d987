"""What an audit is aimed at, and at which rates."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from ratetraps.course.exercise import CourseError
from ratetraps.search.generator import MAX_PERIOD
from ratetraps.subject.rate import Rate
from ratetraps.subject.route import Route

MAX_LIMIT, MIN_PERIOD, MAX_RATES = 1_000_000_000, 0.1, 4


@dataclass(frozen=True)
class App:
    """An app to import. `name` is module:attribute, or the path of a Node module."""

    name: str
    route: Route
    redis_env: str = "REDIS_URL"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", self.redis_env, re.ASCII):
            raise CourseError("--redis-env takes the name of a variable, such as REDIS_URL")


@dataclass(frozen=True)
class Command(App):
    """An app to run for real. `name` is the shell command that starts it."""


@dataclass(frozen=True)
class Rates:
    """Either list may be empty for a file, whose limiter takes the rate as arguments."""

    limits: Sequence[int]
    periods: Sequence[float]

    @classmethod
    def of(
        cls, limit: int | Sequence[int] | None, period: float | Sequence[float] | None
    ) -> "Rates":
        """Each may be one number, or a list for stacked rates."""
        return cls(_as_list(limit), _as_list(period))

    def __post_init__(self) -> None:
        for limit in self.limits:
            if not (isinstance(limit, int) and 1 <= limit <= MAX_LIMIT):
                raise CourseError(
                    f"the limit must be a whole number from 1 to {MAX_LIMIT:,}: {limit!r}"
                )
        for period in self.periods:
            if not (isinstance(period, int | float) and MIN_PERIOD <= period <= MAX_PERIOD):
                raise CourseError(
                    f"the period must be from {MIN_PERIOD} to {MAX_PERIOD:,} seconds: {period!r}"
                )
        most = max(len(self.limits), len(self.periods))
        if most > 1 and len(self.limits) != len(self.periods):
            raise CourseError(
                "give stacked rates in pairs: --limit 5 --period 1 --limit 10 --period 60"
            )
        if most > MAX_RATES:
            raise CourseError(f"at most {MAX_RATES} rates can be stacked")

    @property
    def pairs(self) -> list[Rate]:
        """The smallest limit first. A whole period is an int, as a limiter may put it in a key."""
        return sorted(
            {
                Rate(limit, _plain(period))
                for limit, period in zip(self.limits, self.periods, strict=False)
            }
        )

    @property
    def first(self) -> tuple[int | None, float | None]:
        if self.pairs:
            return self.pairs[0]
        return next(iter(self.limits), None), next(map(_plain, self.periods), None)


def _as_list(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _plain(number: float) -> float:
    return number if number % 1 else int(number)
