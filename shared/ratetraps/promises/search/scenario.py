"""A scenario is immutable data: a list of events. events.py has the common kinds."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

from ratetraps.promises.driver import Request, ServerDriver, user_words
from ratetraps.promises.rate import TEN_A_MINUTE, Rate

if TYPE_CHECKING:
    from ratetraps.promises.search.history import History
    from ratetraps.promises.search.runner import Runner

NEW_USER = "each new user"  # stands for a different one in each request


class Quota(NamedTuple):
    """One count that a limiter must keep."""

    owner: str
    rate: Rate


@dataclass(frozen=True)
class Ask:
    """What one request asks for. A trap with a signature of its own makes a subclass."""

    user: str = "ana"
    rate: Rate = TEN_A_MINUTE
    server: int = 0
    decides: ClassVar[bool] = True  # false for a call such as a release

    @cached_property
    def who(self) -> str:
        return self.user if self.user == NEW_USER else user_words(self.user)

    @property
    def settings(self) -> str:
        """For a note in the timeline, whenever they change."""
        return f"{self.who} may make {self.rate}"

    @property
    def quotas(self) -> list[Quota]:
        return [Quota(self.who, self.rate)]

    def resolve(self, history: "History", number: int) -> Self | None:
        """Fill in what depends on the run so far. `number` is new for each request. With None,
        the request is not made."""
        return replace(self, user=f"user{number}") if self.user == NEW_USER else self

    def start(self, driver: ServerDriver) -> Request:
        return driver.start(self.user, self.rate)

    def control(self) -> Self:
        return replace(self, server=0)


@dataclass(frozen=True)
class Event:
    @property
    def cost(self) -> int:
        """About how many requests it makes."""
        return 0

    @property
    def circumstance(self) -> str:
        """What a failure should mention, because a reader would not assume it."""
        return ""

    def run(self, runner: "Runner") -> None:
        raise NotImplementedError

    def simpler(self) -> Iterator["Event"]:
        """What the shrinker may try in its place, the boldest first."""
        return iter(())

    def control(self) -> Sequence["Event"]:
        """What stands for it in the control: the same traffic, one request at a time, on one
        server with a true clock and a healthy Redis."""
        return [self]


@dataclass(frozen=True)
class Scenario:
    """The shrinker changes only `events`. A rule can rely on `set_up` and `ending`.

    An `extra` one looks for a rarer fault, at some cost. depth.py says which checks run it.
    """

    events: Sequence[Event]
    set_up: Sequence[Event] = ()
    ending: Sequence[Event] = ()
    extra: bool = False

    def __iter__(self) -> Iterator[Event]:
        return iter([*self.set_up, *self.events, *self.ending])

    @property
    def cost(self) -> int:
        return sum(event.cost for event in self)

    def control(self) -> "Scenario":
        return Scenario([plain for event in self for plain in event.control()])
