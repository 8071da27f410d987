"""What came of checking one promise."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Literal

from ratetraps.lab.trace import Row
from ratetraps.search.finding import Finding


@dataclass(frozen=True)
class Verdict:
    name: str
    verdict: Literal["kept", "broken", "unknown"]
    detail: str
    trace: list[Row] = field(default_factory=list)
    replay: str | None = None
    example: str | None = None  # the example that made the failed scenario, unless it was generated
    waived: bool = False
    error: str | None = None  # the uncaught exception or the 5xx that broke it
    finding: Finding | None = field(default=None, compare=False)  # if it is broken
    cause: str | None = None  # its kind, if it is known. See causes.py
    same_as: str | None = None  # an earlier promise that the same exception broke
    baseline_names: tuple[str, ...] = ()  # of all its findings, if there is a baseline
    in_baseline: bool = False  # all that is wrong has been accepted
    quick_only: bool = False  # it is kept, but only the quick examples have run

    @property
    def is_excused(self) -> bool:
        return self.waived or self.in_baseline

    @property
    def state(self) -> str:
        """The word that a report shows."""
        return "waived" if self.waived else "accepted" if self.in_baseline else self.verdict


def exit_status(verdicts: Iterable[Verdict]) -> int:
    """1 if a promise is broken, else 2 if one could not be judged, else 0. Excused ones aside."""
    found = {verdict.verdict for verdict in verdicts if not verdict.is_excused}
    return 1 if "broken" in found else 2 if "unknown" in found else 0
