"""Generated scenarios for `dark-launch`.

The dark limit is a second limiter, which sees the admitted requests and warns where it would
refuse. So the common rules judge it too, on the history that it would have had.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from ratetraps.promises import Rate, Request, ServerDriver
from ratetraps.promises.basics import BASICS_SEARCH
from ratetraps.promises.race import RACE_SEARCH
from ratetraps.promises.rate import DAY, HOUR, WEEK
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Finding,
    History,
    Pause,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import burst, drain, pace, rest

NO_LIMIT = 1_000_000
# A warning must hold the name, so none of these would be changed by quoting or escaping.
NAMES = ["ana", "Ana", "ana:eu", "a*", "{ben}", "100%s", "ana%40example.com"]
NAMES += ["tenant-7d0e5a52-3c41-4f7b-9a86-2b1f6c9e4d30/team-payments/ana"]


@dataclass(frozen=True)
class Dark(Ask):
    dark_limit: int = NO_LIMIT

    @property
    def settings(self) -> str:
        return f"{super().settings}, with a dark limit of {self.dark_limit}"

    def start(self, driver: ServerDriver) -> Request:
        return driver.request(self.who, "allow", self.user, *self.rate, self.dark_limit)

    def control(self) -> Self:
        return replace(self, server=0, dark_limit=NO_LIMIT)


def scenarios(traffic: Traffic) -> Iterator[Scenario]:
    for limit, dark, period in [(12, 9, 60), (8, 2, 1), (6, 6, HOUR), (5, 7, 13), (9, 4, WEEK)]:
        ask = Dark(rate=Rate(limit, period), dark_limit=dark)
        yield Scenario([drain(ask), pace(ask, 2.5, 2.5), rest(ask), drain(ask)])
        yield Scenario([burst(ask, dark + 1), Pause(0.6 * period), pace(ask, 0.9, 4)])
        yield Scenario(traffic.mixed(ask, 25, servers=2))
    yield Scenario([drain(Dark(rate=Rate(130, HOUR), dark_limit=15))])
    yield Scenario([drain(Dark(rate=Rate(1100, HOUR), dark_limit=15))], extra=True)
    yield Scenario([drain(Dark(name, Rate(2, HOUR), 0, 1)) for name in NAMES])

    ask = Dark(rate=Rate(16, DAY), dark_limit=7)
    yield Scenario([Crowd([replace(ask, server=number % 3) for number in range(24)])])
    roomy = [Dark("ana", Rate(50, DAY), min(number, 1), 39) for number in range(40)]
    yield Scenario([Crowd(roomy, "one loses every conflict")])
    yield Scenario([Crowd([Dark(f"user{dark}", Rate(4, DAY), 0, dark) for dark in (1, 2, 3)] * 4)])


def warnings_are_exact(history: History) -> Iterator[Finding]:
    as_if_enforced = []
    for outcome in history.outcomes:
        ask, warnings = outcome.ask, outcome.warnings
        assert isinstance(ask, Dark)
        if outcome.refused and warnings:
            yield Finding(
                "a request that is refused anyway gets a warning, where none is due", outcome
            )
        elif len(warnings) > 1 or (warnings and ask.user not in warnings[0]):
            yield Finding(
                f"one warning must name {ask.who}, but the warnings are {warnings}", outcome
            )
        if outcome.admitted:
            dark = replace(ask, rate=Rate(ask.dark_limit, ask.rate.period))
            as_if_enforced.append(
                outcome._replace(ask=dark, admitted=not warnings, refused=bool(warnings))
            )
    for rule in RULES:
        for detail, at, _ in rule(History(as_if_enforced)):
            yield Finding(f"going by the warnings, under the dark limit {detail}", at)


RULES = [*BASICS_SEARCH.rules, rules.refusals_follow_admissions]
SEARCHES = [
    Search(scenarios, [warnings_are_exact, *RULES], control=True, if_unanswered="broken"),
    replace(BASICS_SEARCH, template=Dark()),
    replace(RACE_SEARCH, template=Dark()),
]
