"""What a promise is made of. promises/ has one file for each."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace

from ratetraps.search.control import Control
from ratetraps.search.finding import Rule
from ratetraps.search.generator import Move, Workload
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Traffic

# An example is a function. Its name says what it tries, and its docstring says why.
Example = Callable[[Traffic], Iterable[Scenario]]


@dataclass(frozen=True)
class Promise:
    title: str  # a few plain words, shown beside its name
    goal: str  # what the limiter must do, for a learner
    rules: Sequence[Rule]  # they decide the verdict. If several find something, the first counts
    quick_examples: Sequence[Example]  # short ones that show the usual bug. They run first
    examples: Sequence[Example] = ()
    workload: Workload = field(default_factory=Workload)
    accident_moves: Sequence[Move] = ()  # the generator mixes these into the traffic
    controls: Sequence[Control] = ()  # a finding is dropped if one of these runs has it too
    reads_script_calls: bool = False  # its rules need Step.scripted, which is slower

    def without(self, names: Collection[str]) -> "Promise":
        """Leave out the rules and the examples that have these names."""
        return replace(
            self,
            rules=tuple(rule for rule in self.rules if rule.__name__ not in names),
            quick_examples=tuple(e for e in self.quick_examples if e.__name__ not in names),
            examples=tuple(e for e in self.examples if e.__name__ not in names),
        )
