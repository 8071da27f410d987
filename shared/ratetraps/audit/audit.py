"""Every promise that applies, against any limiter: a file, an imported app, or a running one."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ratetraps.audit.baseline import kinds_of
from ratetraps.audit.causes import same_exception
from ratetraps.audit.live import Live
from ratetraps.audit.method import ALL_PROMISES, Method
from ratetraps.audit.settings import App, Command, Rates
from ratetraps.audit.simulated import Simulated
from ratetraps.course.exercise import CourseError
from ratetraps.lab import Lab
from ratetraps.report.redact import Redactor
from ratetraps.search.check import DEFAULT_SEARCH, SearchOptions
from ratetraps.search.verdict import Verdict


class Audit:
    """`limit` and `period`, when given, are the only ones that the limiter is asked for. For
    stacked rates, each is a list."""

    def __init__(
        self,
        target: Path | App,
        limit: int | Sequence[int] | None = None,
        period: float | Sequence[float] | None = None,
        waive: Sequence[str] = (),
        options: SearchOptions = DEFAULT_SEARCH,
    ) -> None:
        rates = Rates.of(limit, period)
        if isinstance(target, App) and not rates.pairs:
            raise CourseError("an app needs its own rate, as in --limit 100 --period 60")
        for name in waive:
            if name not in ALL_PROMISES:
                known = ", ".join(ALL_PROMISES)
                raise CourseError(f"cannot waive {name!r}: the promises are {known}")
        self.target, self.waive, self.baseline = target, waive, options.baseline
        self.method: Method = (
            Live(target, rates, options)
            if isinstance(target, Command)
            else Simulated(target, rates, options)
        )

    def run(self, lab: Lab, replay: str | None = None) -> Iterator[Verdict]:
        earlier: list[Verdict] = []
        for verdict in self.method.verdicts(lab, replay):
            kinds, accepted = set(kinds_of(verdict)), (self.baseline or {}).get(verdict.name, ())
            verdict = replace(
                verdict,
                waived=verdict.name in self.waive,
                in_baseline=bool(kinds) and kinds.issubset(accepted),
                same_as=same_exception(verdict, earlier),
            )
            earlier.append(verdict)
            yield verdict

    def algorithm(self, lab: Lab, verdicts: Sequence[Verdict]) -> str | None:
        """What the limiter behaves like, if the lab could judge it and that is clear."""
        return None if judged_nothing(verdicts) else self.method.algorithm(lab)

    def redactor(self, lab: Lab, *, include_logs: bool) -> Redactor:
        """For a report on this audit, once it has run in `lab`."""
        route = self.target.route if isinstance(self.target, App) else None
        command = self.target.name if isinstance(self.target, Command) else ""
        return Redactor.after_run(lab, self.method.path, route, command, include_logs=include_logs)


def judged_nothing(verdicts: Sequence[Verdict]) -> bool:
    return all(verdict.verdict == "unknown" for verdict in verdicts)
