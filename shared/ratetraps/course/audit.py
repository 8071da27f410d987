"""Every promise, against any limiter."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ratetraps.course.traps import CourseError, Trap, all_traps
from ratetraps.lab import Lab
from ratetraps.promises import PROMISES, Source, Subject, Verdict, judge

MAX_LIMIT = 1000  # an audit makes about 400 requests for each unit of the limit
MAX_PERIOD = 31 * 86400


@dataclass(frozen=True)
class Audit:
    """`limit` and `period`, when given, are the only ones that the limiter is asked for."""

    path: Path
    limit: int | None = None
    period: int | None = None
    waive: Sequence[str] = ()

    def __post_init__(self) -> None:
        for name, value, most in [
            ("limit", self.limit, MAX_LIMIT),
            ("period", self.period, MAX_PERIOD),
        ]:
            if value is not None and not (isinstance(value, int) and 1 <= value <= most):
                raise CourseError(f"the {name} must be a whole number from 1 to {most}: {value!r}")
        for name in self.waive:
            if name not in PROMISES:
                raise CourseError(f"cannot waive {name!r}: the promises are {', '.join(PROMISES)}")

    def run(self, lab: Lab, replay: str | None = None) -> Iterator[Verdict]:
        for verdict in judge(lab, lambda: self._load(lab), PROMISES, replay):
            yield replace(verdict, waived=verdict.name in self.waive)

    def _load(self, lab: Lab) -> Subject:
        signature = "allow(redis, user, limit)"
        return Source.read(self.path, signature, limit=self.limit, period=self.period).load(lab)


def traps_that_teach(promise: str) -> list[Trap]:
    return [trap for trap in all_traps() if trap.promise == promise]
