"""`dark-launch`: a new limit only warns, and changes no outcome.

The dark limit is a second limiter, which sees the admitted requests and warns where it would
refuse. So the common rules judge it too, on the history that it would have had.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import groupby

from ratetraps.promises import rules
from ratetraps.promises.common import COMMON_EXAMPLES, COMMON_RULES, COMMON_WORKLOAD
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.history import History, Outcome
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import HOUR, Rate

NO_LIMIT = 1_000_000
_RULES_FOR_THE_DARK_LIMIT = [
    *rules.QUOTA_RULES,
    rules.refusals_follow_admissions,
    rules.same_count_as_the_comparison,
]
# A warning must hold the name, so none of these would be changed by quoting or escaping.
NAMES = ["ana", "Ana", "ana:eu", "a*", "{ben}", "100%s", "ana%40example.com"]
NAMES += ["tenant-7d0e5a52-3c41-4f7b-9a86-2b1f6c9e4d30/" * 7 + "ana"]  # over 300 characters


@dataclass(frozen=True)
class Dark(Request):
    share: float = 0.4  # the dark limit, as a part of the real one
    may_finish_late = 0.05  # it may answer first, and then try the dark limit and warn

    @property
    def dark_limit(self) -> int:
        return max(1, round(self.share * self.rate.limit))

    @property
    def settings(self) -> str:
        return f"{super().settings}, and the dark limit is {self.dark_limit}"

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.who, "allow", self.user, *self.rate, self.dark_limit)


def dark(limit: int, dark_limit: int, period: float, user: str = "ana") -> Dark:
    return Dark(user, Rate(limit, period), share=dark_limit / limit)


def _with_own_warnings(history: History) -> Iterator[Outcome]:
    """In a crowd, the lab cannot tell which request a late warning is about. So there each warning
    goes to the last admitted request that it names, and that has no warning yet."""
    for _, group in groupby(history.outcomes, lambda o: "crowd" if o.in_crowd else o.call):
        outcomes = list(group)
        crowd = [outcome._replace(warnings=[]) for outcome in outcomes]
        for text in (text for outcome in outcomes for text in outcome.warnings):
            named = [o for o in crowd if o.admitted and not o.warnings and o.request.user in text]
            (named or crowd)[-1].warnings.append(text)
        yield from crowd


def no_outcome_changes(history: History) -> Iterator[Finding]:
    """The comparison is the same traffic with no dark limit."""
    without = history.comparison.outcomes if history.comparison else []
    for outcome, plain in zip(history.outcomes, without, strict=False):
        assert isinstance(outcome.request, Dark)
        if outcome.rate == plain.rate and outcome.admitted != plain.admitted:
            does, due = ("admitted", "refused") if outcome.admitted else ("refused", "admitted")
            template = f"A request was {does}, but without the dark limit it is {due}. "
            template += "The real limit is {rate}. The dark limit of {dark} must change nothing."
            yield finding(template, outcome, dark=outcome.request.dark_limit)


def one_warning_names_the_user(history: History) -> Iterator[Finding]:
    for outcome in _with_own_warnings(history):
        if outcome.refused and outcome.warnings:
            template = (
                "A warning was logged for a request that the real limit refused. Warn only "
                "about an admitted request, and within {late:duration} of its answer."
            )
            yield finding(template, outcome, late=Dark.may_finish_late)
        elif outcome.warnings[1:] or any(
            outcome.request.user not in text for text in outcome.warnings
        ):
            template = "Exactly one warning must name {who} in full. The warnings were {warnings}."
            yield finding(template, outcome, warnings=outcome.warnings)


def warnings_follow_the_dark_limit(history: History) -> Iterator[Finding]:
    """If the comparison has another rate, it enforces the dark limit as its real one."""
    enforced = History()
    for outcome in (outcome for outcome in _with_own_warnings(history) if outcome.admitted):
        assert isinstance(outcome.request, Dark)
        rate = Rate(outcome.request.dark_limit, outcome.rate.period)
        warned = bool(outcome.warnings)
        judged = outcome._replace(request=replace(outcome.request, rate=rate))
        enforced.outcomes.append(judged._replace(admitted=not warned, refused=warned))
    if history.comparison and history.comparison.outcomes[0].rate != history.outcomes[0].rate:
        enforced.comparison = history.comparison
    for rule in _RULES_FOR_THE_DARK_LIMIT:
        for found in rule(enforced):
            yield replace(found, template=_about_warnings(found), allowance=None)


def _about_warnings(found: Finding) -> str:
    if found.outcome and found.outcome.refused:
        return (
            "Your code warned at {time} that the dark limit would refuse a request by {who}. "
            "That is wrong: the dark limit is {rate}, and it still had room."
        )
    return (
        "A request by {who} at {time} was over the dark limit of {rate}, "
        "but your code did not warn about it."
    )


def _bursts(request: Dark) -> list[Event]:
    """No pause earns a whole number of tokens. The third burst comes over a period after the first,
    and under a period after the second. The last follows a whole period of rest."""
    ana = Send(request, 7, servers=2, shown=5)
    sixtieth = request.rate.period / 60
    later = [event for seconds in (23, 44, 66) for event in (Pause(seconds * sixtieth), ana)]
    return [ana, Send(replace(request, user="ben"), 3), *later]


def with_and_without(traffic: Traffic) -> Scenarios:
    """What is due depends on the algorithm. So the answer itself also runs with no dark limit, and
    with the dark limit as its real one."""
    for limit, period in [(2, 60), (1, HOUR), (4, 60), (6, 60)]:
        yield Scenario(
            _bursts(dark(4, limit, period)), comparison=_bursts(dark(4, NO_LIMIT, period))
        )
        yield Scenario(
            _bursts(dark(50, limit, period)), comparison=_bursts(dark(limit, NO_LIMIT, period))
        )


def polling(traffic: Traffic) -> Scenarios:
    """A warning must not delay the dark limit's refill. The requests come 4.2 s apart for over two
    periods, so none of them comes exactly when a token is due."""
    warned, enforced = (Send(r, 30, 4.2) for r in (dark(50, 2, 60), dark(2, NO_LIMIT, 60)))
    yield Scenario([warned], comparison=[enforced])


def odd_names(traffic: Traffic) -> Scenarios:
    """A log may cut a name short, or take it for a format."""
    yield Scenario([drain(dark(2, 1, HOUR, name)) for name in NAMES])


def any_dark_limit(traffic: Traffic, request: Request) -> Request:
    limit, period = request.rate
    return dark(limit, traffic.random.randint(1, limit + 2), period, request.user)


PROMISE = Promise(
    title="Trying out a new limit",
    goal="The dark limit is a new limit that is only being tried out. It must not change any "
    "decision. Log one warning, with the user's name, for each admitted request that the "
    "dark limit would refuse. Log no other warning.",
    rules=[
        no_outcome_changes,
        one_warning_names_the_user,
        warnings_follow_the_dark_limit,
        *COMMON_RULES,
    ],
    quick_examples=[with_and_without],
    examples=[odd_names, *COMMON_EXAMPLES, polling],
    workload=replace(COMMON_WORKLOAD, request=Dark(), adjust=any_dark_limit),
)
