"""Runs one scenario, in all its variants, and lets the promise's rules judge each history."""

import heapq
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from ratetraps.lab import CannotJudge, Unanswered
from ratetraps.lab.scheduler import MAX_TURNS, Prefix
from ratetraps.lab.trace import Row
from ratetraps.search.causes import Cause, cause_of
from ratetraps.search.events import Pause, PauseUntilExpiry
from ratetraps.search.evidence import rows_of_finding
from ratetraps.search.finding import Finding, Rule, finding
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.runner import Choices, EventEnd, Runner
from ratetraps.search.scenario import Scenario
from ratetraps.search.shrink import shrink
from ratetraps.subject.file import Subject

_START_EFFORT = 30  # starting a server takes as long as this many turns
_NUDGE = 0.002  # seconds


class OutOfRequests(Exception):
    """A scenario has more variants than `Judge.max_requests` allows."""


class UnansweredInOutage(CannotJudge):
    """The scenario cannot be judged, as the limiter never answers once Redis has failed."""


class Failure(NamedTuple):
    scenario: Scenario
    choices: Choices
    finding: Finding
    events: int  # how many it takes to show the fault
    servers: int


def no_exception(history: History) -> Iterator[Finding]:
    """Every promise has this rule: a request must not fail."""
    if (stop := history.stop) and stop.kind != "no answer":
        template = "The request failed: {error}" if stop.kind == "exception" else "{error}"
        if stop.fault:
            template = "While Redis {fault.value}, a request must be admitted. " + template
        yield finding(template, stop.request, error=stop.text, kind=stop.kind, fault=stop.fault)


class Judge:
    def __init__(self, promise: Promise, subject: Subject) -> None:
        self.promise, self.subject, self.lab = promise, subject, subject.lab
        self.requests = 0  # that have been made so far
        self.max_requests = float("inf")
        self.runs = 0  # that have been judged so far. Each variant of a scenario is one
        self.ignored: set[str] = set()  # kinds of finding

    def search(self, scenario: Scenario, *, with_control: bool) -> Failure | None:
        """The first variant that fails. Those with the fewest pre-emptions are tried first."""
        twin, turns = self._twin(scenario), 0
        untried: list[tuple[int, str, Choices]] = [(0, "", ())]
        while untried:
            if self.requests > self.max_requests:
                raise OutOfRequests
            if turns > MAX_TURNS:
                raise CannotJudge(
                    f"the requests can run in too many orders: {turns:,} steps did not try them all"
                )
            runner = Runner(self.subject, heapq.heappop(untried)[2])
            if failure := self._failure(scenario, runner, twin, self.promise.rules, with_control):
                return failure
            turns += sum(len(c.turns) for c in runner.choices if isinstance(c, Prefix))
            for choices in runner.alternatives:
                preemptions = sum(c.preemptions for c in choices if isinstance(c, Prefix))
                heapq.heappush(untried, (preemptions, choices_text(choices), choices))
        return None

    def judge(
        self, scenario: Scenario, choices: Choices, *, with_control: bool, borrowed: bool = False
    ) -> Failure | None:
        """One variant alone."""
        twin, runner = self._twin(scenario), Runner(self.subject, choices, borrowed=borrowed)
        return self._failure(scenario, runner, twin, self.promise.rules, with_control)

    def shrunk(self, failure: Failure) -> Failure:
        """A shorter scenario that breaks the same rule, and does as much harm. Choices and twins
        would no longer fit it."""
        scenario, name = failure.scenario, failure.finding.rule
        excess = _excess(failure.finding)
        rules = [rule for rule in self.promise.rules if rule.__name__ == name]

        def attempt(candidate: Scenario) -> tuple[bool, int]:
            nonlocal failure
            found = None
            with suppress(CannotJudge):
                found = self._failure(candidate, Runner(self.subject), None, rules, True)
            if found and found.finding.rule == name and _excess(found.finding) >= excess:
                failure = found
            return failure is found, sum(_START_EFFORT + s.turns for s in self.lab.servers)

        if not failure.choices and not scenario.twin:
            needed = scenario.events[: max(0, failure.events - len(scenario.set_up))]
            attempt(replace(scenario, events=needed))
            shrink(failure.scenario, attempt)
        return failure

    def with_fixed_pauses(self, failure: Failure) -> Failure:
        """For another file, whose keys expire at other times: pause for as long as this one did."""
        runner, events = Runner(self.subject, failure.choices), list(failure.scenario)
        failure.scenario.run(runner)
        for index, end in enumerate(runner.event_ends):
            if isinstance(events[index], PauseUntilExpiry):
                events[index] = Pause(end.seconds)
        return failure._replace(scenario=Scenario(events, twin=failure.scenario.twin))

    def timeline(self, failure: Failure) -> tuple[list[Row], Cause | None]:
        """Run a failure again with a trace, up to the last request that shows it."""
        found = failure.finding
        marked = found.request.call if found.request else 0
        last_call = 0 if any(cause.call > marked for cause in found.causes) else marked
        outcomes = self.record(failure, last_call=last_call).outcomes
        cause = cause_of(found, outcomes, self.lab.trace, Runner(self.subject).stored())
        return rows_of_finding(self.lab.trace, found, outcomes), cause

    def record(self, failure: Failure, *, last_call: int = 0, borrowed: bool = False) -> History:
        self.lab.begin()
        runner = Runner(self.subject, failure.choices, last_call=last_call, borrowed=borrowed)
        return Scenario(list(failure.scenario)[: failure.events]).run(runner)

    def needs_exact_timing(self, failure: Failure) -> bool:
        """Whether the failure is gone when things happen a little later, and a little sooner."""
        scenario = failure.scenario
        for seconds in (_NUDGE, -_NUDGE):
            nudged = replace(scenario, events=[event.nudged(seconds) for event in scenario.events])
            if nudged == scenario or self.judge(nudged, failure.choices, with_control=False):
                return False
        return True

    def _twin(self, scenario: Scenario) -> History | None:
        history = (
            self._run(Scenario(scenario.twin), Runner(self.subject)) if scenario.twin else None
        )
        return history if history and not history.stop else None

    def _run(self, scenario: Scenario, runner: Runner) -> History:
        history = scenario.run(runner)
        self.requests += len(history.outcomes)
        return history

    def _failure(
        self,
        scenario: Scenario,
        runner: Runner,
        twin: History | None,
        rules: Sequence[Rule],
        with_control: bool,
    ) -> Failure | None:
        history = replace(self._run(scenario, runner), twin=twin)
        servers, control = len(self.lab.servers), None
        if history.stop:  # the rules about the rest would misread a history that is cut short
            rules, history = [no_exception, *rules], History(stop=history.stop)
        for rule in rules:
            findings = [replace(found, rule=rule.__name__) for found in rule(history)]
            if not (findings := [found for found in findings if found.kind not in self.ignored]):
                continue
            if with_control and self.promise.control and not history.stop:
                plain = Scenario(self.promise.control(list(scenario)))
                control = control or self._run(plain, Runner(self.subject))
                if not control.stop and any(rule(control)):
                    continue
            first = min(findings, key=lambda found: found.request.call if found.request else 0)
            events = _events_needed(first, runner.event_ends)
            return Failure(scenario, tuple(runner.choices), first, events, servers)
        if history.stop and history.stop.kind == "no answer":
            raise (UnansweredInOutage if runner.history.outages else Unanswered)(history.stop.text)
        self.runs += 1
        return None


def _excess(found: Finding) -> float:
    """How many too many were admitted. More than a whole quota too many says nothing new."""
    if not found.request or not found.allowance or found.allowance.most is None:
        return 0
    return min(
        max(0, found.allowance.admitted - found.allowance.most), found.request.ask.rate.limit
    )


def _events_needed(found: Finding, event_ends: list[EventEnd]) -> int:
    if not found.request:
        return len(event_ends) + 1
    last = max(request.call for request in [found.request, *found.causes])
    return 1 + sum(end.latest_call < last for end in event_ends)


def choices_text(choices: Choices) -> str:
    """As in a replay string: .ABBA for an order, and .2 for a step or a key."""
    return "".join(f".{''.join(c.turns) if isinstance(c, Prefix) else c}" for c in choices)


def parse_choices(parts: Sequence[str]) -> Choices:
    return tuple(int(part) if part.isdecimal() else Prefix.parse(part) for part in parts)
