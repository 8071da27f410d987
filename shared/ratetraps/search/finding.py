"""How a history breaks a rule. A finding is data, and its message is made from that data."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from string import Formatter
from typing import Any, NamedTuple

from ratetraps.lab import Fault
from ratetraps.lab.trace import clock_face, duration
from ratetraps.search.history import History, Outcome
from ratetraps.subject.broken import count

Facts = dict[str, Any]  # the numbers and names that fill a template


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
    facts: Facts
    related: Sequence[Outcome]  # the other requests that the timeline must show
    allowance: Allowance | None
    fault: Fault | None = None  # what was wrong with Redis
    key: str | None = None  # the key that the timeline follows. By default, the request's keys
    waited: float | None = None  # seconds, if the request took too long
    error: str | None = None  # why the request failed
    is_exception: bool = False  # the error is an uncaught exception or a 5xx status
    variant: str = ""  # for a baseline, which of several bugs that break the same rule this is
    step: int | None = None  # the request's step that went wrong, if it was not the answer
    remark: str = ""  # for the timeline, after the row that went wrong
    rule: str = ""  # `apply_rules` fills in the name of the rule's function

    def __str__(self) -> str:
        fields = {"fault": self.fault, "key": self.key, "waited": self.waited, "error": self.error}
        return _Words().format(self.template, **fields, **self.facts)

    @property
    def baseline_name(self) -> str:
        """It has none of the numbers of one run, so the same bug always has the same name."""
        return " ".join(filter(None, [self.rule, self.fault and self.fault.name, self.variant]))

    def within(self, context: str, **facts: Any) -> "Finding":
        """The same finding, with a sentence of context before it."""
        return replace(self, template=f"{context} {self.template}", facts={**self.facts, **facts})


Rule = Callable[[History], Iterable[Finding]]


def finding(
    template: str,
    outcome: Outcome | None = None,
    related: Sequence[Outcome] = (),
    allowance: Allowance | None = None,
    *,
    fault: Fault | None = None,
    key: str | None = None,
    waited: float | None = None,
    **facts: Any,
) -> Finding:
    """The template may use each named argument. With a request, it may also use {who}, {rate} and
    {time}."""
    if outcome:
        usual = {"who": outcome.who, "rate": outcome.rate, "time": clock_face(outcome.ended)}
        facts = usual | facts
    return Finding(template, outcome, facts, related, allowance, fault, key, waited)


def no_exception(history: History) -> Iterator[Finding]:
    """Every promise has this rule: a request must not fail."""
    if (stop := history.stop) and stop.kind != "no answer":
        is_exception = stop.kind == "exception"
        template = "The request failed: {error}" if is_exception else "{error}"
        if stop.fault:
            template = "While Redis {fault.value}, a request must be admitted. " + template
        found = finding(template, stop.outcome, fault=stop.fault)
        yield replace(found, error=stop.text, is_exception=is_exception)


def apply_rules(rules: Sequence[Rule], history: History) -> Iterator[tuple[Rule, list[Finding]]]:
    """Each rule with its findings. A rule would misread a history that is cut short. So the rules
    then see only why it stopped."""
    if history.stop:
        rules = [no_exception, *rules]
        history = History(stop=history.stop)
    for rule in rules:
        yield rule, [replace(found, rule=rule.__name__) for found in rule(history)]
