"""How a history breaks a rule. A finding is data, and its message is made from that data."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from string import Formatter
from typing import Any, NamedTuple

from ratetraps.lab import Fault
from ratetraps.lab.trace import clock_face, duration
from ratetraps.search.history import History, Outcome
from ratetraps.subject.broken import count


class Allowance(NamedTuple):
    """A count that a rule judged: how many were admitted in a span, and how many may be."""

    who: str
    since: float
    until: float
    admitted: int
    least: float = 0
    most: float | None = None


class _Words(Formatter):
    """In a template, {name:duration} writes seconds in a fitting unit, and {name:request} writes a
    number with that noun."""

    def format_field(self, value: Any, spec: str) -> str:
        if spec == "duration":
            return duration(value)
        return count(value, spec) if len(spec) > 1 and spec.isalpha() else format(value, spec)


@dataclass(frozen=True)
class Finding:
    template: str  # of the message: whole sentences that say what happened and what was expected
    outcome: Outcome | None  # of the request at which it went wrong
    facts: Mapping[str, Any]  # the numbers and names that fill the template
    related: Sequence[Outcome]  # the other requests that the timeline must show
    allowance: Allowance | None
    step: int | None = None  # the request's step that went wrong, if it was not the answer
    remark: str = ""  # for the timeline, after the row that went wrong
    rule: str = ""  # `apply_rules` fills in the name of the rule's function

    def __str__(self) -> str:
        return _Words().format(self.template, **self.facts)

    # Besides filling the template, the facts below steer the explanation and the report.

    @property
    def fault(self) -> Fault | None:
        """What was wrong with Redis."""
        return self.facts.get("fault")

    @property
    def key(self) -> str | None:
        """The Redis key that the timeline follows. By default it follows the request's keys."""
        return self.facts.get("key")

    @property
    def error(self) -> str | None:
        """Why the request failed."""
        return self.facts.get("error")

    @property
    def exception(self) -> str | None:
        """The same, but only if it was an uncaught exception or a 5xx status."""
        return self.error if self.facts.get("raised") else None

    @property
    def is_about_a_wait(self) -> bool:
        return "waited" in self.facts

    @property
    def baseline_name(self) -> str:
        """It has none of the numbers of one run, so the same bug always has the same name."""
        parts = [self.rule, self.fault and self.fault.name, self.facts.get("variant")]
        return " ".join(filter(None, parts))

    def within(self, context: str, **facts: Any) -> "Finding":
        """The same finding, with a sentence of context before it."""
        return replace(self, template=f"{context} {self.template}", facts={**self.facts, **facts})


Rule = Callable[[History], Iterable[Finding]]


def finding(
    template: str,
    outcome: Outcome | None = None,
    related: Sequence[Outcome] = (),
    allowance: Allowance | None = None,
    **facts: Any,
) -> Finding:
    """With a request, the template may also use its {who}, {rate} and {time}."""
    if outcome:
        request = outcome.request
        facts = {
            "who": request.who,
            "rate": request.rate,
            "time": clock_face(outcome.ended),
        } | facts
    return Finding(template, outcome, facts, related, allowance)


def no_exception(history: History) -> Iterator[Finding]:
    """Every promise has this rule: a request must not fail."""
    if (stop := history.stop) and stop.kind != "no answer":
        raised = stop.kind == "exception"
        template = "The request failed: {error}" if raised else "{error}"
        if stop.fault:
            template = "While Redis {fault.value}, a request must be admitted. " + template
        yield finding(template, stop.outcome, error=stop.text, raised=raised, fault=stop.fault)


def apply_rules(rules: Sequence[Rule], history: History) -> Iterator[tuple[Rule, list[Finding]]]:
    """Each rule with its findings. A rule would misread a history that is cut short. So the rules
    then see only why it stopped."""
    if history.stop:
        rules, history = [no_exception, *rules], History(stop=history.stop)
    for rule in rules:
        yield rule, [replace(found, rule=rule.__name__) for found in rule(history)]
