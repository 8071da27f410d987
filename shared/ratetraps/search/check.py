"""Checks one promise against one file: the examples first, and then generated scenarios.

Scenarios run without a trace, which is faster. Only one that fails runs again, for its timeline.

A replay string names one run: `race:0.ABBA` is the promise, the scenario's label (see stream.py),
and the choices that were made in it. Here that is the order ABBA.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import chain

from ratetraps.lab import CannotJudge, CatchingUp, Lab
from ratetraps.search import explain
from ratetraps.search.budget import examples_that_fit, generated_within_budget
from ratetraps.search.explorer import (
    Explorer,
    Failure,
    OutOfRequests,
    UnansweredInOutage,
    parse_choices,
)
from ratetraps.search.promise import Promise
from ratetraps.search.stream import FIRST_LABEL, LABEL, Stream
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import count
from ratetraps.subject.file import Source

DEFAULT_BUDGET = 600

Found = tuple[str, Failure]  # with the label of its scenario


@dataclass(frozen=True)
class SearchOptions:
    seed: int = 0
    budget: int = DEFAULT_BUDGET  # generated requests, for each promise
    # The names of the accepted findings, by promise. With this, a search does not stop at its
    # first finding, since a new one could hide behind it.
    baseline: Mapping[str, Collection[str]] | None = None


DEFAULT_SEARCH = SearchOptions()


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    promise: Promise
    options: SearchOptions = field(default_factory=SearchOptions)
    quick: bool = False  # only the quick examples

    def run(self, lab: Lab) -> Verdict:
        try:
            return self.run_or_raise(lab)
        except CannotJudge as error:
            return Verdict(self.name, "unknown", str(error))

    def run_or_raise(self, lab: Lab) -> Verdict:
        with lab.core.pinned():
            return self._search(lab)

    def fails(self, lab: Lab) -> bool:
        """Quicker than `run`, as it does not explain the failure."""
        with lab.core.pinned(), suppress(CannotJudge):
            return any(self._failures(*self._begin(lab), not_run=[]))
        return False

    def replay(self, lab: Lab, replay: str) -> Verdict:
        """Run only what a failure named, and keep its timeline."""
        stream, explorer, label, failure = self.find(lab, replay, recording=True)
        if failure:
            return explain.broken(stream, explorer, label, failure)
        return Verdict(self.name, "kept", "the replayed test passed", lab.trace.rows)

    def find(
        self, lab: Lab, replay: str, *, recording: bool = False
    ) -> tuple[Stream, Explorer, str, Failure | None]:
        """`replay` is the part of a replay string after the colon."""
        stream, explorer = self._begin(lab)
        parts = re.fullmatch(rf"(?P<label>{LABEL.pattern})(?P<choices>(\.\w*)*)", replay, re.ASCII)
        label = parts["label"] if parts else ""
        _, scenario = stream.find(label)
        if not parts or not scenario:
            raise CannotJudge(
                f"{self.name} has no test {replay!r}. Copy the replay string from a failure. "
                f"Two examples are {self.name}:0 and {self.name}:search.3"
            )
        lab.begin(recording=recording or self.promise.reads_script_calls)
        if choices := parse_choices(parts["choices"].split(".")[1:]):
            failure = explorer.confirmed(explorer.failure_in(scenario, choices))
        else:
            failure = explorer.first_failure(scenario)
        return stream, explorer, label, failure

    def _begin(self, lab: Lab) -> tuple[Stream, Explorer]:
        subject = self.source.load(lab)
        lab.begin(recording=self.promise.reads_script_calls)
        return Stream(self.name, self.promise, subject), Explorer(self.promise, subject)

    def _search(self, lab: Lab) -> Verdict:
        stream, explorer = self._begin(lab)
        not_run: list[str] = []  # the labels of the scenarios that could not run
        failures = self._failures(stream, explorer, not_run)
        if first := next(failures, None):
            if self.options.baseline is None:
                return explain.broken(stream, explorer, *first)
            return self._with_all_findings(stream, explorer, first, failures)
        if self.quick:
            detail = "The quick tests passed. The full tests run when nothing else fails."
            return Verdict(self.name, "kept", detail, quick_only=True)
        left_out = f", and {len(not_run)} could not run" if not_run else ""
        return Verdict(self.name, "kept", f"{count(explorer.runs, 'test')} passed{left_out}")

    def _with_all_findings(
        self, stream: Stream, explorer: Explorer, first: Found, later: Iterator[Found]
    ) -> Verdict:
        """It explains the first finding that is not in the baseline, if there is one. A search
        that cannot go on is like one more finding, whose name is "unknown"."""
        by_name: dict[str, Found] = {}
        obstacle = ""
        try:
            for label, failure in chain([first], later):
                by_name[failure.finding.baseline_name] = label, failure
                explorer.ignored.add(failure.finding.baseline_name)
        except CannotJudge as error:
            obstacle = str(error)
        names = (*by_name, "unknown") if obstacle else (*by_name,)
        accepted = (self.options.baseline or {}).get(self.name, ())
        shown = next((name for name in names if name not in accepted), names[0])
        if shown == "unknown":
            return Verdict(self.name, "unknown", obstacle)
        explorer.ignored.remove(shown)
        return replace(explain.broken(stream, explorer, *by_name[shown]), baseline_names=names)

    def _failures(self, stream: Stream, explorer: Explorer, not_run: list[str]) -> Iterator[Found]:
        """To get another failure, first have the explorer ignore the last one."""
        seed, budget = self.options.seed, self.options.budget
        scenarios = examples_that_fit(stream, explorer, budget, not_run, only_quick=self.quick)
        if not self.quick:
            scenarios = chain(scenarios, generated_within_budget(stream, explorer, budget, seed))
        for label, scenario in scenarios:
            try:
                while failure := explorer.first_failure(scenario):
                    yield label, failure
            except OutOfRequests:
                not_run.append(label)
            # A limiter that never answers in an outage is reported by `outage` and `stall`.
            except (UnansweredInOutage, CatchingUp):
                if label == FIRST_LABEL:
                    raise
                not_run.append(label)
