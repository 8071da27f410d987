"""Checks one promise against one file: the examples first, and then generated scenarios.

Scenarios run without a trace, which is faster. Only one that fails runs again, for its timeline.

A replay string names one run. `race:0.ABBA` is the first scenario of the examples, in the order
ABBA. `edge:search.3` is a generated scenario, and `edge:search7.3` is one under seed 7.
"""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count as numbers
from itertools import islice

from ratetraps.lab import CannotJudge, Lab
from ratetraps.search.hints import with_hint
from ratetraps.search.judge import (
    Failure,
    Judge,
    OutOfRequests,
    UnansweredInOutage,
    choices_text,
    parse_choices,
)
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.verdict import Verdict
from ratetraps.subject.broken import count
from ratetraps.subject.file import Source, Subject

DEFAULT_BUDGET = 600
# When an audit fixes the limit, each burst costs that many requests. These two bound the time.
# The first scenario must run, so there is no verdict if it needs more than MAX_REQUESTS. The other
# examples share EXAMPLE_REQUESTS and as many again as the budget, and the verdict counts those
# that did not fit.
MAX_REQUESTS = 70_000
EXAMPLE_REQUESTS = 10_000
# The first scenario is the plainest form of the promise, so no control run excuses a finding in it.
_FIRST = "0"
_UPTIME = "each server's monotonic clock has a zero of its own, as on separate machines"


@dataclass(frozen=True)
class SearchOptions:
    seed: int = 0
    budget: int = DEFAULT_BUDGET  # generated requests, for each promise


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

    def replay(self, lab: Lab, replay: str) -> Verdict:
        """Run only what a failure named, and keep its timeline."""
        judge, label, failure = self.find(lab, replay, recording=True)
        if failure:
            return self._broken(judge, label, failure)
        return Verdict(self.name, "kept", "in the one scenario replayed", lab.trace.rows)

    def find(
        self, lab: Lab, replay: str, *, recording: bool = False
    ) -> tuple[Judge, str, Failure | None]:
        """`replay` is the part of a replay string after the colon."""
        judge = self._judge(lab)
        parts = re.fullmatch(r"((search(\d{0,18})\.)?(\d{1,4}))((?:\.\w*)*)", replay, re.ASCII)
        scenario = None
        if parts and parts[2]:
            scenario = self._generated(judge.subject, int(parts[3] or 0), int(parts[4]))
        elif parts:
            scenario = next(islice(self._examples(judge.subject), int(parts[4]), None), None)
        if not parts or not scenario:
            raise CannotJudge("the replay string does not fit this file")
        label, choices = parts[1], parse_choices(parts[5].split(".")[1:])
        lab.begin(recording=recording or self.promise.reads_script_calls)
        if choices:
            return judge, label, judge.judge(scenario, choices, with_control=label != _FIRST)
        return judge, label, judge.search(scenario, with_control=label != _FIRST)

    def shown(self, judge: Judge, label: str, failure: Failure) -> Failure:
        """A teaching example is shown as it was written, and any other failure is shrunk."""
        teaching = self._examples(judge.subject, only_teaching=True)
        is_teaching = label in (str(number) for number, _ in enumerate(teaching))
        return failure if is_teaching else judge.shrunk(failure)

    def _search(self, lab: Lab) -> Verdict:
        judge, not_run = self._judge(lab), list[str]()
        for label, scenario in self._stream(judge, not_run):
            try:
                if failure := judge.search(scenario, with_control=label != _FIRST):
                    return self._broken(judge, label, failure)
            except OutOfRequests:
                not_run.append(label)
            except UnansweredInOutage:  # `outage` and `stall` report that
                if label == _FIRST:
                    raise
                not_run.append(label)
        ran = "quick checks only" if self.quick else count(judge.runs, "scenario")
        left_out = f", and {len(not_run)} could not run" if not_run else ""
        return Verdict(self.name, "kept", f"{self.promise.summary}; {ran}{left_out}")

    def _judge(self, lab: Lab) -> Judge:
        subject = self.source.load(lab)
        lab.begin(recording=self.promise.reads_script_calls)
        return Judge(self.promise, subject)

    def _stream(self, judge: Judge, not_run: list[str]) -> Iterator[tuple[str, Scenario]]:
        """Each scenario to run, with its label. Those that are too large go into `not_run`."""
        subject, (seed, budget) = judge.subject, (self.options.seed, self.options.budget)
        seen: list[Scenario] = []
        examples = list(enumerate(self._examples(subject, only_teaching=self.quick)))
        if subject.limit:  # the smallest go first, so that as many fit as can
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
                    f"not judged at a limit of {subject.limit:,}, as that takes over "
                    f"{MAX_REQUESTS:,} requests. Audit it with a smaller limit too"
                )
            if subject.limit and not number:
                judge.max_requests = judge.requests + EXAMPLE_REQUESTS + budget
        judge.max_requests = float("inf")
        for number in numbers():
            if self.quick or budget <= 0:
                return
            scenario, before = self._generated(subject, seed, number), judge.requests
            if scenario.requests <= MAX_REQUESTS:
                yield f"search{seed or ''}.{number}", scenario
            budget -= max(judge.requests - before, scenario.requests // 2, 1)

    def _examples(self, subject: Subject, *, only_teaching: bool = False) -> Iterator[Scenario]:
        for example in [*self.promise.teaching, *([] if only_teaching else self.promise.examples)]:
            yield from self.promise.scenarios_of(example, subject)

    def _generated(self, subject: Subject, seed: int, number: int) -> Scenario:
        return self.promise.generated(subject, f"{self.name} {seed}", number)

    def _broken(self, judge: Judge, label: str, failure: Failure) -> Verdict:
        def fails_again(*, same_uptime: bool) -> bool:
            judge.lab.begin(recording=self.promise.reads_script_calls, same_uptime=same_uptime)
            return bool(
                judge.judge(
                    failure.scenario, failure.choices, with_control=False, borrowed=same_uptime
                )
            )

        if not fails_again(same_uptime=False):
            raise CannotJudge(
                "the same scenario went differently the second time: the file has state or "
                "randomness that the lab cannot reset"
            )
        failure = self.shown(judge, label, failure)
        notes = [event.circumstance for event in list(failure.scenario)[: failure.events]]
        with suppress(CannotJudge):
            notes += [_UPTIME] * (failure.servers > 1 and not fails_again(same_uptime=True))
        found, rows = failure.finding, judge.timeline(failure)
        circumstances = "; ".join(dict.fromkeys(filter(None, notes)))
        detail = f"{found} ({circumstances})" if circumstances else str(found)
        detail = with_hint(detail, found, rows, self.source.program)
        replay = f"{self.name}:{label}{choices_text(failure.choices).rstrip('.')}"
        error = found.facts["error"] if found.facts.get("kind") == "exception" else None
        return Verdict(self.name, "broken", detail, rows, replay, error=error, finding=found)
