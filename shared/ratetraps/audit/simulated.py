"""The audit of a file, or of an app that the lab imports. The lab picks the order and the time."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from ratetraps.audit.algorithm import behaves_like
from ratetraps.audit.live import MAX_LIMIT
from ratetraps.audit.method import ALL_PROMISES, Method
from ratetraps.audit.settings import App
from ratetraps.audit.survey import Misaimed, survey
from ratetraps.lab import CannotJudge, Lab, Runaway, Unanswered
from ratetraps.lab.logs import quote_log
from ratetraps.promises.address import Visit
from ratetraps.report.recording import Recording, record
from ratetraps.search.check import Check
from ratetraps.search.grading import grade
from ratetraps.search.history import Outcome
from ratetraps.search.runner import Runner
from ratetraps.search.verdict import Verdict
from ratetraps.search.workers import ParallelLab
from ratetraps.subject.app import AppDriver, AppSource, AppSubject
from ratetraps.subject.broken import Broken
from ratetraps.subject.file import PERIOD_IS_OPTIONAL, Source, Subject
from ratetraps.subject.rate import TEN_A_MINUTE
from ratetraps.subject.route import address_of

_TRY_LIVE = "If the lab cannot run the app, start it for real with --run 'your command'"


class Simulated(Method):
    def verdicts(self, lab: Lab, replay: str | None) -> Iterator[Verdict]:
        promises, wanted = self.promises(), (replay or "").partition(":")[0]
        if isinstance(lab, ParallelLab) and not replay:
            lab.start_workers(len(promises) - 1)  # they get ready during the first look
        try:
            if isinstance(self.target, App):
                self.survey = survey(_Probe(self._read().load(lab)), self.rates.pairs)
                promises = self.promises()
            elif wanted not in promises and _tells_wait(self._read().load(lab)):
                promises["retry-after"] = ALL_PROMISES["retry-after"]
        except CannotJudge as error:
            verdicts = self.unknown(replay, error)
            yield from verdicts if isinstance(error, Misaimed) else map(self._with_advice, verdicts)
            return
        graded = grade(lab, self._read, promises, replay, self.options)
        # With a replay string, `unknown` may only mean that the string is wrong.
        yield from graded if replay else map(self._with_advice, graded)

    def _with_advice(self, verdict: Verdict) -> Verdict:
        """A live audit can judge an app that the lab had to stop."""
        may_run_live = isinstance(self.target, App) and self.rates.pairs[0].limit <= MAX_LIMIT
        if verdict.verdict == "unknown" and may_run_live:
            return replace(verdict, detail=f"{verdict.detail}. {_TRY_LIVE}")
        return verdict

    def recording(self, lab: Lab, verdict: Verdict, replay: str | None) -> Recording:
        promise = (ALL_PROMISES | self.promises())[verdict.name]
        return record(lab, Check(self._read(), verdict.name, promise), verdict, replay)

    @property
    def path(self) -> Path:
        with suppress(CannotJudge):
            return self._read().program.path
        return self.target if isinstance(self.target, Path) else Path(self.target.name)

    def algorithm(self, lab: Lab) -> str | None:
        return behaves_like(self._read().load(lab))

    def _read(self) -> Source:
        source: Source
        if isinstance(app := self.target, App):
            source = AppSource.find(app.name, app.route, app.redis_env)
            if self.survey:
                source = replace(source, route=self.survey.route, profile=self.survey.profile)
        else:
            source = Source.read(app, PERIOD_IS_OPTIONAL)
        limit, period = self.rates.first
        return replace(source, limit=limit, period=period, stacked=tuple(self.rates.pairs[1:]))


class _Probe:
    """See probe.py."""

    def __init__(self, subject: Subject) -> None:
        assert isinstance(subject, AppSubject)
        assert subject.program.app
        self.route, self.redis_env = subject.route, subject.program.app["redis_env"]
        self._lab, self._runner, self._numbers = subject.lab, Runner(subject), count(1)
        self._lab.begin(recording=False)

    def new_user(self) -> str:
        return f"user{next(self._numbers)}"

    def ask(self, user: str, *, at_the_address_of: str = "") -> Outcome:
        runner, driver = self._runner, self._runner.server(0)
        assert isinstance(driver, AppDriver)
        runner.servers[0] = replace(driver, route=self.route)
        address = address_of(at_the_address_of or user)
        started = runner.start(Visit(user, address=address, proxy=self.route.proxy))
        assert started
        outcome = runner.record(started)
        if stop := runner.history.stop:
            runner.history.stop = None
            raise Broken(" ".join([stop.text, *map(quote_log, outcome.warnings[-1:])]))
        return outcome

    def ttls(self) -> dict[bytes, float]:
        return {key.name: self._lab.expiry(key) - self._lab.now for key in self._lab.stored()}

    def without(self, key: bytes) -> AbstractContextManager[None]:
        return self._lab.store.without(key)


def _tells_wait(subject: Subject) -> bool:
    """Whether `allow` returns a pair. What else goes wrong here is for the promises to report."""
    subject.lab.begin(recording=False)
    driver = subject.server(subject.rate(TEN_A_MINUTE))
    try:
        with suppress(Broken):
            driver.ask("ana")
            if driver.rate.limit <= 100:  # some return a pair only with a refusal
                driver.drain("ana")
    except (Runaway, Unanswered):
        raise  # every promise would take as long to stop
    except CannotJudge:
        return False
    calls = [request.call for request in driver.requests]
    return any(isinstance(call.value, list) and call.truth is None for call in calls)
