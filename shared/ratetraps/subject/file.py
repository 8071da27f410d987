"""The limiter under test, from which promises start their servers."""

import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from ratetraps.lab import CannotJudge, Key, Lab, Program
from ratetraps.subject.driver import ServerDriver
from ratetraps.subject.profile import Profile
from ratetraps.subject.rate import TEN_A_MINUTE, Rate

PERIOD_IS_OPTIONAL = "allow(redis, user, limit)"  # the signature that an audit asks for


@dataclass(frozen=True)
class Subject:
    """A file that loads. `limit` and `period`, when set, replace those that promises choose."""

    lab: Lab
    program: Program
    limit: int | None = None
    period: float | None = None
    stacked: tuple[Rate, ...] = ()  # more rates that it enforces at the same time
    profile: Profile = field(default_factory=Profile)

    def rate(self, usual: Rate) -> Rate:
        return Rate(self.limit or usual.limit, self.period or usual.period)

    def with_each_rate_first(self) -> list[Self]:
        """Traffic is aimed at one rate. So each of several stacked rates needs its turn."""
        if not self.stacked:
            return [self]
        rates = self.rate(TEN_A_MINUTE), *self.stacked
        return [
            replace(self, limit=limit, period=period, stacked=rates[:n] + rates[n + 1 :])
            for n, (limit, period) in enumerate(rates)
        ]

    def stored(self) -> list[Key]:
        """The limiter's keys in Redis."""
        return [key for key in self.lab.stored() if self.profile.is_limiters(key.name)]

    def server(
        self,
        rate: Rate = TEN_A_MINUTE,
        skew: float = 0,
        *,
        forked: bool = False,
        password: str = "",
    ) -> ServerDriver:
        server = self.lab.server(self.program, skew, forked=forked, password=password)
        return ServerDriver(self.lab, server, rate)

    def servers(self, number: int, rate: Rate = TEN_A_MINUTE) -> list[ServerDriver]:
        return [self.server(rate) for _ in range(number)]


@dataclass(frozen=True)
class Source:
    """A file as it was read, and what it must define. Any lab can load it as a subject."""

    program: Program
    signatures: tuple[str, ...]
    limit: int | None = None
    period: float | None = None
    stacked: tuple[Rate, ...] = ()

    @classmethod
    def read(
        cls, path: Path, *signatures: str, limit: int | None = None, period: float | None = None
    ) -> "Source":
        names = [signature.partition("(")[0] for signature in signatures]
        return cls(Program.read(path, *names), signatures, limit, period)

    def load(self, lab: Lab) -> Subject:
        """Check that the file loads, and has each function with room for its arguments."""
        found = lab.inspect(self.program)
        for signature in self.signatures:
            function, parameters, *_ = re.split("[()]", signature)
            # A JavaScript function may leave out the last parameters, if it does not use them.
            needed = 1 if self.program.is_node else len(parameters.split(","))
            if found.get(function, 0) < needed:
                raise CannotJudge(f"{self.program.path.name} must define {signature}")
        period = self.period
        if found.get("allow") == 3 and PERIOD_IS_OPTIONAL in self.signatures:
            if period not in (None, 60):
                raise CannotJudge(f"allow() takes no period, so it has 60 s and not {period}")
            period = 60
        return Subject(lab, self.program, self.limit, period, self.stacked)
