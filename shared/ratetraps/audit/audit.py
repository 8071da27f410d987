"""Every promise that applies, against any limiter: a file, or a web app."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ratetraps.audit.algorithm import behaves_like
from ratetraps.audit.causes import same_exception
from ratetraps.audit.survey import app_tells_wait, file_tells_wait
from ratetraps.course.exercise import CourseError
from ratetraps.lab import CannotJudge, Lab
from ratetraps.promises.registry import HTTP_PROMISES, PROMISES
from ratetraps.report.redact import Redactor
from ratetraps.search.check import DEFAULT_SEARCH, Check, SearchOptions
from ratetraps.search.generator import MAX_PERIOD
from ratetraps.search.grading import grade
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.app import AppSource, AppSubject
from ratetraps.subject.file import Source
from ratetraps.subject.route import Route

MAX_LIMIT = 1_000_000_000
ALL_PROMISES = PROMISES | HTTP_PROMISES


@dataclass(frozen=True)
class App:
    """`name` is module:attribute, or the path of a Node module."""

    name: str
    route: Route
    redis_env: str = "REDIS_URL"

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[A-Za-z_]\w*", self.redis_env, re.ASCII):
            raise CourseError("--redis-env takes the name of a variable, such as REDIS_URL")


@dataclass(frozen=True)
class Audit:
    """`limit` and `period`, when given, are the only ones that the limiter is asked for."""

    target: Path | App
    limit: int | None = None
    period: int | None = None
    waive: Sequence[str] = ()
    options: SearchOptions = DEFAULT_SEARCH

    def __post_init__(self) -> None:
        for name, value, most in [
            ("limit", self.limit, MAX_LIMIT),
            ("period", self.period, MAX_PERIOD),
        ]:
            if value is None and isinstance(self.target, App):
                raise CourseError("an app needs its own rate, as in --limit 100 --period 60")
            if value is not None and not (isinstance(value, int) and 1 <= value <= most):
                raise CourseError(
                    f"the {name} must be a whole number from 1 to {most:,}: {value!r}"
                )
        for name in self.waive:
            if name not in ALL_PROMISES:
                known = ", ".join(ALL_PROMISES)
                raise CourseError(f"cannot waive {name!r}: the promises are {known}")

    def run(self, lab: Lab, replay: str | None = None) -> Iterator[Verdict]:
        earlier: list[Verdict] = []
        for verdict in self._judge(lab, replay):
            waived, same_as = verdict.name in self.waive, same_exception(verdict, earlier)
            earlier.append(replace(verdict, waived=waived, same_as=same_as))
            yield earlier[-1]

    @property
    def path(self) -> Path:
        """The file, or the app's module if that can be found."""
        with suppress(CannotJudge):
            return self._read().program.path
        return self.target if isinstance(self.target, Path) else Path(self.target.name)

    def check(self, promise: str) -> Check:
        return Check(self._read(), promise, ALL_PROMISES[promise], self.options)

    def algorithm(self, lab: Lab, verdicts: Sequence[Verdict]) -> str | None:
        """What the limiter behaves like, if the lab could judge it and that is clear."""
        if all(verdict.verdict == "unknown" for verdict in verdicts):
            return None
        return behaves_like(self._read().load(lab))

    def redactor(self, lab: Lab, *, include_logs: bool) -> Redactor:
        """For a report on this audit, once it has run in `lab`."""
        route = self.target.route if isinstance(self.target, App) else None
        return Redactor.after_run(lab, self.path, route, include_logs=include_logs)

    def _judge(self, lab: Lab, replay: str | None) -> Iterator[Verdict]:
        promises = dict(PROMISES)
        if self.limit:
            del promises["retune"]  # it needs two limits
        wanted = (replay or "").partition(":")[0]
        if isinstance(lab, ParallelLab) and not replay:
            lab.start_workers(len(promises) - 1)  # they get ready during the first look
        if isinstance(self.target, App) or wanted not in promises:
            try:
                promises |= self._extra_promises(lab)
            except CannotJudge as error:
                names = [wanted] if wanted in ALL_PROMISES else promises
                yield from (Verdict(name, "unknown", str(error)) for name in names)
                return
        yield from grade(lab, self._read, promises, replay, self.options)

    def _extra_promises(self, lab: Lab) -> dict[str, Promise]:
        """Those that apply to only some limiters."""
        subject = self._read().load(lab)
        if isinstance(subject, AppSubject):
            tells_wait, by_address = app_tells_wait(subject), not subject.route.user_header
        else:
            tells_wait, by_address = file_tells_wait(subject), False
        applies = {"retry-after": tells_wait, "address": by_address}
        return {name: ALL_PROMISES[name] for name in applies if applies[name]}

    def _read(self) -> Source:
        if isinstance(app := self.target, App):
            assert self.limit
            assert self.period
            return AppSource.find(app.name, app.route, app.redis_env, self.limit, self.period)
        signature = "allow(redis, user, limit)"
        return Source.read(app, signature, limit=self.limit, period=self.period)
