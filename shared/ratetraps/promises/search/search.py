"""Runs a promise's scenarios until one breaks a rule, and shrinks that one."""

import random
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple, NoReturn

from ratetraps.lab import CannotJudge, Unanswered
from ratetraps.promises.broken import Broken
from ratetraps.promises.search.history import Finding, History, Rule
from ratetraps.promises.search.runner import Runner
from ratetraps.promises.search.scenario import Ask, Scenario
from ratetraps.promises.search.shrink import shrink
from ratetraps.promises.search.traffic import Traffic
from ratetraps.promises.subject import Subject

_START_EFFORT = 30  # starting a server takes as long as this many turns


class Failure(NamedTuple):
    scenario: Scenario
    rule: Rule | None  # None if the limiter raised, or never answered
    finding: Finding
    events: int  # how many had begun when it went wrong
    servers: int


@dataclass(frozen=True)
class Search:
    """One promise's scenarios, the most important first, and the rules that judge them.

    With `control`, a finding counts only if the scenario's control is free of it. So a limiter that
    miscounts on one healthy server is not blamed for that again under every other promise.
    """

    scenarios: Callable[[Traffic], Iterable[Scenario]]
    rules: Sequence[Rule]
    control: bool = False
    template: Ask = field(default_factory=Ask)
    if_unanswered: Literal["broken", "unknown", "skip"] = "unknown"
    needs_script_calls: bool = False  # its rules read Step.scripted

    def generate(self, subject: Subject) -> list[Scenario]:
        seed = self.scenarios.__name__
        return list(self.scenarios(Traffic(random.Random(seed), subject, self.template)))

    def find(self, subject: Subject, scenario: Scenario) -> Failure | None:
        """The first failure in a scenario, shrunk."""
        if not (failure := self._first_failure(subject, scenario, self.rules)):
            return None
        rule = failure.rule

        def attempt(candidate: Scenario) -> tuple[bool, int]:
            nonlocal failure
            found = None
            with suppress(CannotJudge):
                found = self._first_failure(subject, candidate, [rule] if rule else [])
            if found and found.rule is rule:
                failure = found
            return failure is found, sum(
                _START_EFFORT + server.turns for server in subject.lab.servers
            )

        begun = max(0, failure.events - len(scenario.set_up))
        if begun < len(scenario.events):
            scenario = replace(scenario, events=scenario.events[:begun])
        shrink(scenario, attempt)
        return failure

    def show(self, subject: Subject, failure: Failure) -> NoReturn:
        """Run a failure again up to where it went wrong, for the timeline, and raise it."""
        call = failure.finding.outcome.call if failure.finding.outcome else 0
        self._run(Runner(subject, last_call=call), failure.scenario)
        if failure.finding.allowance:
            subject.lab.trace.allowances.append(failure.finding.allowance)
        notes = [*dict.fromkeys(filter(None, (event.circumstance for event in failure.scenario)))]
        detail = failure.finding.detail
        raise Broken(f"{detail} ({'; '.join(notes)})" if notes else detail, at=call)

    def run(self, subject: Subject, scenario: Scenario) -> History:
        return self._run(Runner(subject), scenario)

    def reproduces(self, subject: Subject, failure: Failure) -> bool:
        rules = [failure.rule] if failure.rule else []
        return bool(self._first_failure(subject, failure.scenario, rules))

    def _first_failure(
        self, subject: Subject, scenario: Scenario, rules: Sequence[Rule]
    ) -> Failure | None:
        runner = Runner(subject)
        try:
            history = self._run(runner, scenario)
        except Broken as error:
            return Failure(
                scenario,
                None,
                Finding(str(error)),
                len(runner.event_ends) + 1,
                len(subject.lab.servers),
            )
        servers = len(subject.lab.servers)
        control: History | None = None
        for rule in rules:
            if findings := list(rule(history)):
                if self.control:
                    control = control or self.run(subject, scenario.control())
                    if any(rule(control)):
                        continue
                finding = min(findings, key=lambda f: f.outcome.call if f.outcome else 0)
                return Failure(
                    scenario, rule, finding, runner.events_up_to(finding.outcome), servers
                )
        return None

    def _run(self, runner: Runner, scenario: Scenario) -> History:
        try:
            return runner.run(scenario)
        except Unanswered as error:
            if self.if_unanswered == "skip":
                return History()
            if self.if_unanswered == "unknown":
                raise
            problem = f"a request must get an answer, and gets none: {error}"
            raise Broken(runner.in_context(problem)) from None
        except Broken as error:
            raise Broken(runner.in_context(str(error)), at=error.call_id) from None
