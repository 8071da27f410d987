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
from itertools import count as numbers

from ratetraps.lab import CannotJudge, Lab
from ratetraps.search import explain
from ratetraps.search.judge import (
    Failure,
    Judge,
    OutOfRequests,
    UnansweredInOutage,
    parse_choices,
)
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.stream import LABEL, Stream
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import count
from ratetraps.subject.file import Source

DEFAULT_BUDGET = 600
# When an audit fixes the limit, each burst costs that many requests. These two bound the time.
# The first scenario must run, so there is no verdict if it needs more than MAX_REQUESTS. The other
# examples share EXAMPLE_REQUESTS and as many again as the budget, and the verdict counts those
# that did not fit.
MAX_REQUESTS = 70_000
EXAMPLE_REQUESTS = 10_000
# The first scenario is the plainest form of the promise, so no control run excuses a finding in it.
_FIRST = "0"
QUICK_ONLY = "The quick tests passed. The full tests run when nothing else fails."

Found = tuple[str, Failure]  # with the label of its scenario


@dataclass(frozen=True)
class SearchOptions:
    seed: int = 0
    budget: int = DEFAULT_BUDGET  # generated requests, for each promise
    # The kinds of finding that are accepted, by promise. With this, a search does not stop at its
    # first finding, since a new one could hide behind it.
    baseline: Mapping[str, Collection[str]] | None = None


DEFAULT_SEARCH = SearchOptions()


@dataclass(frozen=True)
class Check:
    source: Source
    name: str
    promise: Promise
    options: SearchOptions = field(default_factory=SearchOptions)
    quick: bool = False  # only the teaching examples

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
        stream, judge, label, failure = self.find(lab, replay, recording=True)
        if failure:
            return explain.broken(stream, judge, label, failure)
        return Verdict(self.name, "kept", "the replayed test passed", lab.trace.rows)

    def find(
        self, lab: Lab, replay: str, *, recording: bool = False
    ) -> tuple[Stream, Judge, str, Failure | None]:
        """`replay` is the part of a replay string after the colon."""
        stream, judge = self._begin(lab)
        parts = re.fullmatch(rf"(?P<label>{LABEL.pattern})(?P<choices>(\.\w*)*)", replay, re.ASCII)
        if not parts or not (scenario := stream.find(label := parts["label"])[1]):
            raise CannotJudge("the replay string does not fit this file")
        lab.begin(recording=recording or self.promise.reads_script_calls)
        if choices := parse_choices(parts["choices"].split(".")[1:]):
            failure = judge.judge(scenario, choices, with_control=label != _FIRST)
        else:
            failure = judge.search(scenario, with_control=label != _FIRST)
        return stream, judge, label, failure

    def _begin(self, lab: Lab) -> tuple[Stream, Judge]:
        subject = self.source.load(lab)
        lab.begin(recording=self.promise.reads_script_calls)
        return Stream(self.name, self.promise, subject), Judge(self.promise, subject)

    def _search(self, lab: Lab) -> Verdict:
        (stream, judge), not_run = self._begin(lab), list[str]()
        failures = self._failures(stream, judge, not_run)
        if first := next(failures, None):
            if self.options.baseline is None:
                return explain.broken(stream, judge, *first)
            return self._with_all_kinds(stream, judge, first, failures)
        if self.quick:
            return Verdict(self.name, "kept", QUICK_ONLY)
        left_out = f", and {len(not_run)} could not run" if not_run else ""
        return Verdict(self.name, "kept", f"{count(judge.runs, 'test')} passed{left_out}")

    def _with_all_kinds(
        self, stream: Stream, judge: Judge, first: Found, later: Iterator[Found]
    ) -> Verdict:
        """It explains the first finding that is not in the baseline, if there is one."""
        by_kind: dict[str, Found] = {}
        with suppress(CannotJudge):  # a later scenario may find that the limiter never answers
            for label, failure in chain([first], later):
                by_kind[failure.finding.kind] = label, failure
                judge.ignored.add(failure.finding.kind)
        accepted = (self.options.baseline or {}).get(self.name, ())
        shown = min(by_kind, key=lambda kind: kind in accepted)
        judge.ignored.remove(shown)
        judge.max_requests = float("inf")
        return replace(explain.broken(stream, judge, *by_kind[shown]), kinds=tuple(by_kind))

    def _failures(self, stream: Stream, judge: Judge, not_run: list[str]) -> Iterator[Found]:
        """To get another failure, first have the judge ignore the kind of the last one."""
        for label, scenario in self._in_order(stream, judge, not_run):
            try:
                while failure := judge.search(scenario, with_control=label != _FIRST):
                    yield label, failure
            except OutOfRequests:
                not_run.append(label)
            except UnansweredInOutage:  # `outage` and `stall` report that
                if label == _FIRST:
                    raise
                not_run.append(label)

    def _in_order(
        self, stream: Stream, judge: Judge, not_run: list[str]
    ) -> Iterator[tuple[str, Scenario]]:
        """Each scenario to run, with its label. Those that are too large go into `not_run`."""
        limit, seed, budget = stream.subject.limit, self.options.seed, self.options.budget
        seen: list[Scenario] = []
        examples = [*enumerate(s for _, s in stream.examples(only_teaching=self.quick))]
        if limit:  # the smallest go first, so that as many fit as can
            judge.max_requests = MAX_REQUESTS
            examples[1:] = sorted(examples[1:], key=lambda example: example[1].requests)
        for number, scenario in examples:
            if scenario in seen:  # with one rate for all, some come out the same
                continue
            seen.append(scenario)
            if judge.requests + scenario.requests <= judge.max_requests:
                yield str(number), scenario
            elif number:
                not_run.append(str(number))
            else:
                raise CannotJudge(
                    f"a limit of {limit:,} is too high for this check, which would need over "
                    f"{MAX_REQUESTS:,} requests. Audit the limiter with a smaller limit too"
                )
            if limit and not number:
                judge.max_requests = judge.requests + EXAMPLE_REQUESTS + budget
        judge.max_requests = float("inf")
        for number in numbers():
            if self.quick or budget <= 0:
                return
            scenario, before = stream.generated(seed, number), judge.requests
            if scenario.requests <= MAX_REQUESTS:
                yield f"search{seed or ''}.{number}", scenario
            budget -= max(judge.requests - before, scenario.requests // 2, 1)
