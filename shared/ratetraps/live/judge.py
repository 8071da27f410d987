"""Runs live tests, and lets a promise's rules judge them.

A busy machine may make a verdict unknown, but must not make it wrong. So:

- Each run is judged twice: as it was seen, and with every doubt decided in the app's favour. A
  fault counts only if both show it. If only the first does, the run is inconclusive.
- A run that was too slow to show its fault is inconclusive too, and is not counted as a pass.
- An inconclusive test, and one that finds a fault, runs again with new users while there is time.
"""

import math
import threading
import time
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ratetraps.lab import CannotJudge
from ratetraps.lab.trace import Answer
from ratetraps.live import faults
from ratetraps.live.app import LiveApp
from ratetraps.live.plan import Test
from ratetraps.live.run import Ended, Run
from ratetraps.search.causes import cause_of
from ratetraps.search.evidence import rows_of_finding
from ratetraps.search.finding import Finding, apply_rules
from ratetraps.search.history import History, Outcome
from ratetraps.search.promise import Promise
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import count

MAX_RUNS = 5  # of one test
TIMER_ERROR = 0.05  # seconds. A real timeout of 0.5 s fires a little later than that
_IN_DOUBT = "a fault may be there, but answers were late, as on a busy machine"


class Result(NamedTuple):
    run: Run
    findings: list[Finding]
    obstacle: str  # if it is inconclusive


class LiveJudge:
    """`accepted` are the names of the findings in a baseline. With those, every test runs."""

    def __init__(
        self, app: LiveApp, name: str, promise: Promise, accepted: Collection[str] | None
    ) -> None:
        self.app, self.name, self.promise, self.accepted = app, name, promise, accepted
        self.answers: list[Answer] = []  # of the run that the verdict shows

    def one_at_a_time(self, tests: Sequence[Test]) -> Iterator[Result]:
        for test in tests:
            yield (result := self._settled(test, math.inf))
            if result.findings and self.accepted is None:
                return

    def side_by_side(self, tests: Sequence[Test]) -> Iterator[Result]:
        """They start now. The results are waited for when they are read."""
        results = [Future[Result]() for _ in tests]

        def settle(test: Test, result: Future[Result]) -> None:
            try:
                result.set_result(self._settled(test, time.time() + 3 * test.rate.period))
            except Exception as error:
                result.set_exception(error)

        for arguments in zip(tests, results, strict=True):
            threading.Thread(target=settle, args=arguments, daemon=True).start()
        return (result.result() for result in results)

    def verdict(self, results: Iterator[Result]) -> Verdict:
        try:
            settled = list(results)
        except CannotJudge as error:
            return Verdict(self.name, "unknown", str(error))
        by_name = {
            f.baseline_name: (f, r.run) for r in reversed(settled) for f in reversed(r.findings)
        }
        if names := tuple(
            dict.fromkeys(f.baseline_name for result in settled for f in result.findings)
        ):
            shown = min(names, key=lambda name: name in (self.accepted or ()))
            return replace(self._broken(*by_name[shown]), baseline_names=names)
        if obstacle := next((result.obstacle for result in settled if result.obstacle), ""):
            return Verdict(self.name, "unknown", obstacle)
        return Verdict(self.name, "kept", f"{count(len(settled), 'test')} passed")

    def _settled(self, test: Test, deadline: float) -> Result:
        """One pass is enough. A fault must show twice, unless there is no time for another run."""
        passed, failed = list[Result](), list[Result]()
        for _ in range(MAX_RUNS):
            began = time.time()
            last = self._run(test, is_repeat=bool(failed), shares_copies=deadline < math.inf)
            if not last.obstacle:
                (failed if last.findings else passed).append(last)
            next_end = time.time() + (time.time() - began)
            if last.findings and not last.run.needs_a_repeat:
                return last
            if len(failed) == 2 or len(passed) > len(failed) or next_end > deadline:
                break
        if passed and len(failed) == 1:
            return Result(
                last.run, [], f"this happened once, but not again: {failed[0].findings[0]}"
            )
        return (failed or passed or [last])[-1]

    def _run(self, test: Test, *, is_repeat: bool, shares_copies: bool) -> Result:
        run = Run(self.app, test.rate, shares_copies=shares_copies)
        run.is_repeat = is_repeat
        with suppress(Ended):
            test.steps(run)
        seen, certain = self._findings(_as_seen(run)), self._findings(_in_the_apps_favour(run))
        if run.trace.accidents or (run.history.stop and not shares_copies):
            faults.repair(self.app)
        if certain:
            return Result(run, certain, "")
        return Result(run, [], _IN_DOUBT if seen else run.obstacle)

    def _findings(self, history: History) -> list[Finding]:
        return [found for _, each in apply_rules(self.promise.rules, history) for found in each]

    def _broken(self, found: Finding, run: Run) -> Verdict:
        outcomes, self.answers = run.history.outcomes, run.trace.answers
        cause = cause_of(found, outcomes, run.trace, stored=[])
        rows = rows_of_finding(run.trace, found, outcomes)
        detail = f"{found} {cause.sentence}" if cause else str(found)
        if found.outcome and found.waited and not found.outcome.value:
            detail += " The audit then stopped waiting."
        return Verdict(
            self.name,
            "broken",
            detail,
            rows,
            replay=self.name,
            error=found.error,
            finding=found,
            cause=cause.kind if cause else None,
        )


def _as_seen(run: Run) -> History:
    usual = run.app.usual_seconds + TIMER_ERROR
    outcomes = [outcome._replace(healthy_seconds=usual) for outcome in run.history.outcomes]
    return replace(run.history, outcomes=outcomes)


def _in_the_apps_favour(run: Run) -> History:
    """A doubtful request is neither admitted nor refused, and the app may be at its slowest."""
    slowest, stop = max(run.app.healthy_durations, default=0) + TIMER_ERROR, run.history.stop

    def favoured(outcome: Outcome) -> Outcome:
        if outcome.call in run.doubtful and not outcome.fault:
            outcome = outcome._replace(admitted=False, refused=False)
        return outcome._replace(healthy_seconds=slowest)

    if stop and stop.outcome and stop.outcome.call in run.doubtful:
        stop = None
    return replace(run.history, outcomes=[*map(favoured, run.history.outcomes)], stop=stop)
