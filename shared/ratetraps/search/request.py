"""What one request asks of a limiter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import ClassVar, NamedTuple, Self

from ratetraps.subject.broken import Broken, OtherStatus
from ratetraps.subject.driver import PendingRequest, ServerDriver, user_words
from ratetraps.subject.rate import TEN_A_MINUTE, Rate

NEW_USER = "each new user"  # stands for a different user in each request


class Quota(NamedTuple):
    """One count that a limiter must keep."""

    owner: str
    rate: Rate


@dataclass(frozen=True)
class Request:
    """A call of `allow`. A promise that needs another signature makes a subclass."""

    user: str = "ana"
    rate: Rate = TEN_A_MINUTE
    server: int = 0
    cost: int = 1
    stacked: tuple[Rate, ...] = field(default=(), kw_only=True)  # more rates that apply to it
    decides: ClassVar[bool] = True  # false for a call such as a release
    # Seconds for which the limiter may go on working on the request after it has answered.
    may_finish_late: ClassVar[float] = 0

    @property
    def who(self) -> str:
        return self.user if self.user == NEW_USER else user_words(self.user)

    @property
    def settings(self) -> str:
        """The timeline shows these whenever they change."""
        return f"the limit is {' and '.join(map(str, self.rates))}"

    @property
    def rates(self) -> list[Rate]:
        return sorted([self.rate, *self.stacked])

    @property
    def longest(self) -> Rate:
        """The rate that remembers a request for longest."""
        return max(self.rates, key=lambda rate: rate.period)

    @property
    def quotas(self) -> list[Quota]:
        return [Quota(self.who, self.rate), *(Quota(self.who, rate) for rate in self.stacked)]

    def on(self, server: int) -> Self:
        return replace(self, server=server)

    def varied(self, random: Random) -> Self:
        """For the generator: another request by the same user, such as one with another cost."""
        return self

    def resolve(self, number: int, accepted: Sequence["Request"]) -> Self | None:
        """Fill in what depends on the run so far. With None, the request is not made.

        `number` is new for each request. `accepted` has the earlier requests that were not
        refused, on servers that are still alive.
        """
        return replace(self, user=f"user{number}") if self.user == NEW_USER else self

    def excuses(self, error: Broken) -> bool:
        """Whether an app may rightly answer so. It may reject an odd name, as with a 400."""
        is_plain_name = re.fullmatch(r"[a-z]{3,4}\d*", self.user)  # such as ana or user12
        return isinstance(error, OtherStatus) and not is_plain_name

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.start(self.user, self.rate)
