"""The scenarios of one promise for one subject, each with a label.

`0` is the first scenario of the examples. `search.3` is a generated scenario, and `search7.3` is
one under seed 7.

In each scenario, the limiter draws other random numbers. If all scenarios gave it the same ones, a
single lucky draw could hide a bug from all of them.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from random import Random

from ratetraps.search.generator import generate
from ratetraps.search.promise import Example, Promise
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Traffic
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import TEN_A_MINUTE

LABEL = re.compile(r"(?:search(?P<seed>\d{0,18})\.)?(?P<number>\d{1,4})", re.ASCII)
FIRST_LABEL = "0"
_MAX_SIMPLER_REQUESTS = 300


@dataclass(frozen=True)
class Stream:
    name: str
    promise: Promise
    subject: Subject

    def examples(self, *, only_quick: bool = False) -> Iterator[tuple[Example, Scenario]]:
        """The first scenario is the plainest form of the promise. So no control run excuses a
        finding in it."""
        examples = [*self.promise.quick_examples, *([] if only_quick else self.promise.examples)]
        pairs = ((e, scenario) for e in examples for scenario in self._scenarios_of(e))
        for number, (example, scenario) in enumerate(pairs):
            yield example, scenario.without_control_runs() if number == 0 else scenario

    def generated(self, seed: int, number: int) -> Scenario:
        subjects = self.subject.with_each_rate_first()
        own_seed = f"{self.name} {seed} {number}"
        traffic = self._traffic(own_seed, subjects[number % len(subjects)])
        scenario = generate(traffic, self.promise.workload, self.promise.accident_moves, number)
        return replace(scenario, seed=own_seed)

    def find(self, label: str) -> tuple[Example | None, Scenario | None]:
        """The scenario, with its example if it has one."""
        if not (parts := LABEL.fullmatch(label)):
            return None, None
        if parts["seed"] is not None:
            return None, self.generated(int(parts["seed"] or 0), int(parts["number"]))
        return next(islice(self.examples(), int(parts["number"]), None), (None, None))

    def at_simpler_rates(self, label: str) -> Iterator[Scenario]:
        """The same example or generated scenario, at rates that are easier to read: at 10 a minute,
        then with a period of a minute, then with a limit of 10. A rate that an audit has fixed
        stays."""
        example, _ = self.find(label)
        limit, period = self.subject.rate(TEN_A_MINUTE)
        for rate in [(limit, period), (self.subject.limit, period), (limit, self.subject.period)]:
            other = replace(self, subject=replace(self.subject, limit=rate[0], period=rate[1]))
            scenarios = other._scenarios_of(example) if example else [other.find(label)[1]]
            yield from (s for s in scenarios if s and s.request_count <= _MAX_SIMPLER_REQUESTS)

    def _scenarios_of(self, example: Example) -> Iterator[Scenario]:
        """An example gives the same scenarios under every seed."""
        for subject in self.subject.with_each_rate_first():
            for number, scenario in enumerate(example(self._traffic(example.__name__, subject))):
                yield replace(scenario, seed=f"{example.__name__} {number}")

    def _traffic(self, seed: str, subject: Subject) -> Traffic:
        return Traffic(Random(seed), subject, self.promise.workload.request)
