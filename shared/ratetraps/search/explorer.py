"""Runs one scenario in all its variants, and applies the promise's rules to each history.

Most scenarios have one variant. One that leaves a choice open, such as the order of two requests,
has one variant for each option. Three more kinds of run help to judge a variant:

- The scenario's *comparison* runs first, if it has one. A rule reads both histories.
- The promise's *control runs* follow a finding. It is dropped if one breaks the same rule.
- A finding that follows late timers must be *confirmed* by a run in which more of them are on time.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import NamedTuple

from ratetraps.lab import CannotJudge, Unanswered
from ratetraps.lab.scheduler import MAX_TURNS, Prefix
from ratetraps.search.control import Control
from ratetraps.search.finding import Finding, Rule, apply_rules
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.runner import Choices, EventEnd, Runner
from ratetraps.search.scenario import Scenario
from ratetraps.subject.file import Subject

# The most timers that fire on time, to confirm a finding. Such a run takes some seconds.
_MAX_TIMERS_IN_A_WAIT = 10_000
_MAX_TIMERS_IN_A_RUN = 50_000


class OutOfRequests(Exception):
    """A scenario has more variants than `Explorer.max_requests` allows."""


class UnansweredInOutage(CannotJudge):
    """The scenario cannot be judged, as the limiter never answers once Redis has failed."""


class Failure(NamedTuple):
    scenario: Scenario
    choices: Choices
    finding: Finding
    event_count: int  # how many of the scenario's events are needed to show the finding
    server_count: int
    # About one for each long wait of each server that has timers. 0 if all came after the finding.
    late_timer_count: int


class Explorer:
    def __init__(self, promise: Promise, subject: Subject) -> None:
        self.promise, self.subject, self.lab = promise, subject, subject.lab
        self.requests_made = 0
        self.max_requests = math.inf
        self.runs = 0  # that have been judged so far. Each variant of a scenario is one
        self.ignored: set[str] = set()  # findings, by their baseline names

    def first_failure(self, scenario: Scenario) -> Failure | None:
        """The first variant that fails. Those with the fewest pre-emptions are tried first."""
        comparison = self._comparison(scenario)
        turns = 0  # in all the orders that have been tried
        # A heap of variants, sorted by their pre-emptions and then by their replay strings.
        untried: list[tuple[int, str, Choices]] = [(0, "", ())]
        while untried:
            if self.requests_made > self.max_requests:
                raise OutOfRequests
            if turns > MAX_TURNS:
                raise CannotJudge(
                    f"the requests can run in too many orders: {turns:,} steps did not try them all"
                )
            _, _, planned = heapq.heappop(untried)
            runner = Runner(self.subject, planned)
            if failure := self.confirmed(self._run_and_judge(scenario, runner, comparison)):
                return failure
            turns += sum(len(c.turns) for c in runner.choices if isinstance(c, Prefix))
            for choices in runner.alternatives:
                preemptions = sum(c.preemptions for c in choices if isinstance(c, Prefix))
                heapq.heappush(untried, (preemptions, choices_text(choices), choices))
        return None

    def failure_in(
        self, scenario: Scenario, choices: Choices, *, skip_impossible: bool = False
    ) -> Failure | None:
        """Run only the variant that makes these choices."""
        runner = Runner(self.subject, choices, skip_impossible=skip_impossible)
        return self._run_and_judge(scenario, runner, self._comparison(scenario))

    def confirmed(self, failure: Failure | None) -> Failure | None:
        """The lab makes timers late, and that may cause a finding. So the variant runs again with
        more timers on time. This repeats until none is late, or until no more fit into a run."""
        if not failure or not (more := _with_more_timers(failure)):
            return failure
        again = self.confirmed(self.failure_in(more, failure.choices, skip_impossible=True))
        if again and str(again.finding) == str(failure.finding):
            # The run with fewer timers shows the same, and is quicker to repeat.
            return failure._replace(late_timer_count=again.late_timer_count)
        return again

    def _comparison(self, scenario: Scenario) -> History | None:
        if not scenario.comparison:
            return None
        history = self._run(scenario.with_only(scenario.comparison), Runner(self.subject))
        return None if history.stop else history

    def _run(self, scenario: Scenario, runner: Runner) -> History:
        history = scenario.run(runner)
        self.requests_made += len(history.outcomes)
        return history

    def _run_and_judge(
        self, scenario: Scenario, runner: Runner, comparison: History | None
    ) -> Failure | None:
        history = replace(self._run(scenario, runner), comparison=comparison)
        servers = len(self.lab.servers)  # read it now, as a control run starts others
        if found := self._first_finding(scenario, history):
            return Failure(
                scenario,
                tuple(runner.choices),
                found,
                event_count=_events_needed(found, runner.event_ends),
                server_count=servers,
                late_timer_count=_late_timers(found, history),
            )
        if history.stop and history.stop.kind == "no answer":
            raise (UnansweredInOutage if history.outages else Unanswered)(history.stop.text)
        self.runs += 1
        return None

    def _first_finding(self, scenario: Scenario, history: History) -> Finding | None:
        """Of the first rule that is broken here, and in none of the control runs."""
        controls = self.promise.controls if scenario.has_control_runs and not history.stop else ()

        @cache
        def control_run(control: Control) -> History:
            plain = scenario.with_only(control(list(scenario), history))
            return self._run(plain, Runner(self.subject))

        for rule, findings in apply_rules(self.promise.rules, history):
            new = [found for found in findings if found.baseline_name not in self.ignored]
            if new and not any(_breaks(control_run(control), rule) for control in controls):
                return min(new, key=lambda found: found.outcome.call if found.outcome else 0)
        return None


def _breaks(control_run: History, rule: Rule) -> bool:
    """A run that made no request, or that stopped early, shows nothing."""
    return bool(control_run.outcomes) and not control_run.stop and any(rule(control_run))


def _late_timers(found: Finding, history: History) -> int:
    """How many there were. It is 0 if all came after the requests that show the finding."""
    late = [*history.late_timers, *(history.comparison.late_timers if history.comparison else ())]
    ended = max(o.ended for o in [found.outcome, *found.related]) if found.outcome else math.inf
    return len(late) if late and min(late) <= ended else 0


def _with_more_timers(failure: Failure) -> Scenario | None:
    """Ten times as many are on time, or as many as fit. Under twice as many are not worth a run."""
    if not failure.late_timer_count:
        return None
    before = failure.scenario.timers_on_time
    fit = _MAX_TIMERS_IN_A_RUN // failure.late_timer_count
    on_time = min(10 * before, fit, _MAX_TIMERS_IN_A_WAIT)
    return replace(failure.scenario, timers_on_time=on_time) if on_time >= 2 * before else None


def _events_needed(found: Finding, event_ends: list[EventEnd]) -> int:
    """The events up to the one that starts the finding's last request. Without a request, all."""
    if not found.outcome:
        return len(event_ends) + 1
    last = max(outcome.call for outcome in [found.outcome, *found.related])
    return 1 + sum(end.latest_call < last for end in event_ends)


def choices_text(choices: Choices) -> str:
    """As in a replay string: .ABBA for an order, and .2 for a step or a key."""
    return "".join(f".{''.join(c.turns) if isinstance(c, Prefix) else c}" for c in choices)


def parse_choices(parts: Sequence[str]) -> Choices:
    return tuple(int(part) if part.isdecimal() else Prefix.parse(part) for part in parts)
