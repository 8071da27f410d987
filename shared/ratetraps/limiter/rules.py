"""The five rules. Each checks its settings, and does the arithmetic on a user's state.

A *state* is what a rule knows about one user at one time, such as a count. The scripts in lua/
decide and charge inside Redis, and give the state. The methods here work out the rest from it: what
remains, and when to retry. While Redis is away, memory.py uses them to charge too.

`now` and every other time is in microseconds on Redis's clock. A method never changes a state.
"""

from abc import ABC, abstractmethod
from collections import Counter
from typing import Any, ClassVar
from urllib.parse import quote

from . import checks

State = Any


class Rule(ABC):
    """`limit` requests in `period` seconds.

    Its key holds its algorithm, settings and name, so rules that differ in any of these never
    share a count. Name a rule to keep it apart from an equal one, as for two routes.
    """

    algorithm: ClassVar[str]  # a file in lua/
    _letter: ClassVar[str]  # stands for the algorithm in a key
    UNUSED: ClassVar[State]  # the state of a user who has the whole quota

    def __init__(self, limit: int, period: float, *, name: str = "") -> None:
        self.limit = checks.whole("limit", limit)
        self.period = checks.seconds("period", period)
        self.name = name
        self.capacity = limit  # the largest cost that can ever fit
        self.quota = limit  # what a decision reports as its limit
        self._micros = round(period * 1e6)

    def __repr__(self) -> str:
        name = f", name={self.name!r}" if self.name else ""
        return f"{type(self).__name__}({self.limit}, {self.period}{name})"

    @property
    def key_suffix(self) -> bytes:
        size = "" if self.capacity == self.limit else f"x{self.capacity}"
        name = f":{quote(self.name)}" if self.name else ""
        return f"{self._letter}{self.limit}/{self._micros / 1e6:.15g}{size}{name}".encode()

    def arguments(self, cost: int) -> tuple[int, ...]:
        """For its function in lua/."""
        return cost, self._micros, self.limit

    def refund_arguments(self, amount: int, charged_at: int, state: State) -> tuple[int, int]:
        """For refund.lua. `state` is the one just after the charge."""
        return amount, charged_at // self._micros

    def wait(self, state: State, cost: int) -> float:
        """The seconds for which the request that has just been charged must sleep."""
        return 0.0

    @abstractmethod
    def left(self, state: State, now: int) -> tuple[int, float]:
        """What remains of the quota, and the seconds until all of it is back."""

    @abstractmethod
    def retry_after(self, state: State, now: int, cost: int) -> float:
        """The seconds until `cost` fits: 0 if it fits now."""

    @abstractmethod
    def aged(self, state: State, then: int, now: int) -> State:
        """What the state of the time `then` has become."""

    @abstractmethod
    def charged(self, state: State, now: int, cost: int) -> State: ...

    @abstractmethod
    def refunded(self, state: State, now: int, amount: int, charged_at: int, then: State) -> State:
        """`then` is the state just after the charge."""

    def _windows_between(self, then: int, now: int) -> int:
        return now // self._micros - then // self._micros

    def _rest_of_window(self, now: int) -> int:
        return self._micros - now % self._micros


class FixedWindow(Rule):
    """Counts in windows on the clock. Up to twice the limit can pass around an edge."""

    algorithm, _letter = "fixed_window", "f"
    UNUSED = 0  # the count in this window

    def left(self, state: int, now: int) -> tuple[int, float]:
        return max(0, self.limit - state), self._rest_of_window(now) / 1e6 if state else 0.0

    def retry_after(self, state: int, now: int, cost: int) -> float:
        return self._rest_of_window(now) / 1e6 if state + cost > self.limit else 0.0

    def aged(self, state: int, then: int, now: int) -> int:
        return 0 if self._windows_between(then, now) else state

    def charged(self, state: int, now: int, cost: int) -> int:
        return state + cost

    def refunded(self, state: int, now: int, amount: int, charged_at: int, then: int) -> int:
        return state if self._windows_between(charged_at, now) else max(0, state - amount)


Counts = tuple[int, int]  # in this window, and in the one before


class SlidingCounter(Rule):
    """Estimates the last period from this window and the one before."""

    algorithm, _letter = "sliding_counter", "c"
    UNUSED = 0, 0

    def left(self, state: Counts, now: int) -> tuple[int, float]:
        (count, previous), rest = state, self._rest_of_window(now)
        carried = -(-previous * rest // self._micros)  # rounded up
        reset = rest + self._micros if count else rest if previous else 0
        return max(0, self.limit - count - carried), reset / 1e6

    def retry_after(self, state: Counts, now: int, cost: int) -> float:
        (count, previous), rest, period = state, self._rest_of_window(now), self._micros
        room = self.limit - count - cost
        if room < 0:  # not in this window. In the next, this one's count must fade enough
            return (rest + period - (self.limit - cost) * period // count) / 1e6
        return max(0, rest - room * period // previous) / 1e6 if previous else 0.0

    def aged(self, state: Counts, then: int, now: int) -> Counts:
        return {0: state, 1: (0, state[0])}.get(self._windows_between(then, now), (0, 0))

    def charged(self, state: Counts, now: int, cost: int) -> Counts:
        return state[0] + cost, state[1]

    def refunded(
        self, state: Counts, now: int, amount: int, charged_at: int, then: Counts
    ) -> Counts:
        from_count, from_previous = self.aged((amount, 0), charged_at, now)
        return max(0, state[0] - from_count), max(0, state[1] - from_previous)


Log = list[tuple[int, int]]  # groups of entries, newest first: the oldest time in each, its size
_MAX_GROUPS = 128


class SlidingLog(Rule):
    """Exact in every period. It stores each admitted request, so the limit is bounded."""

    algorithm, _letter = "sliding_log", "l"
    UNUSED = ()

    def __init__(self, limit: int, period: float, *, name: str = "") -> None:
        super().__init__(checks.whole("a log's limit", limit, most=100_000), period, name=name)

    def left(self, state: Log, now: int) -> tuple[int, float]:
        reset = (state[0][0] + self._micros - now) / 1e6 if state else 0.0
        return max(0, self.limit - sum(size for _, size in state)), reset

    def retry_after(self, state: Log, now: int, cost: int) -> float:
        room = self.limit - cost
        for time, size in state:
            if (room := room - size) < 0:
                return (time + self._micros - now) / 1e6
        return 0.0

    def aged(self, state: Log, then: int, now: int) -> Log:
        return [group for group in state if group[0] > now - self._micros]

    def charged(self, state: Log, now: int, cost: int) -> Log:
        log = [(now, cost), *state]
        if len(log) <= _MAX_GROUPS:
            return log
        # One busy user must not fill the memory. So times are rounded down to 1/64 of the period.
        sizes, step = Counter[int](), 2 * self._micros // _MAX_GROUPS
        for time, size in log:
            sizes[time - time % step] += size
        return list(sizes.items())

    def refunded(self, state: Log, now: int, amount: int, charged_at: int, then: Log) -> Log:
        log = []
        for time, size in state:
            taken = min(size, amount) if time <= charged_at else 0
            amount -= taken
            if size > taken:
                log.append((time, size - taken))
        return log


class TokenBucket(Rule):
    """Up to `burst` at once (by default `limit`), and then an even rate. The usual choice."""

    algorithm, _letter = "token_bucket", "t"
    UNUSED = 0  # the debt: nanoseconds until the bucket is full

    def __init__(
        self, limit: int, period: float, burst: int | None = None, *, name: str = ""
    ) -> None:
        super().__init__(limit, period, name=name)
        self.capacity = self.quota = limit if burst is None else checks.whole("burst", burst)
        self._interval = -(-self._micros * 1000 // limit)  # nanoseconds for a token, rounded up
        if self._interval < 1000:
            raise ValueError(f"{self!r} is faster than the most, a million a second")
        if self.capacity * period / limit > checks.LONGEST:
            raise ValueError(f"{self!r} would take over a year to earn its {self.capacity}")

    def arguments(self, cost: int) -> tuple[int, ...]:
        """GCRA's increment and tolerance."""
        return cost * self._interval, (self.capacity - cost) * self._interval

    def refund_arguments(self, amount: int, charged_at: int, state: int) -> tuple[int, int]:
        return amount * self._interval, state

    def left(self, state: int, now: int) -> tuple[int, float]:
        remaining = self.capacity + -state // self._interval  # rounded down
        return remaining if remaining > 0 else 0, state / 1e9

    def retry_after(self, state: int, now: int, cost: int) -> float:
        return max(0, state - (self.capacity - cost) * self._interval) / 1e9

    def aged(self, state: int, then: int, now: int) -> int:
        return max(0, state - (now - then) * 1000)

    def charged(self, state: int, now: int, cost: int) -> int:
        return min(state + cost * self._interval, 2 * self.capacity * self._interval)

    def refunded(self, state: int, now: int, amount: int, charged_at: int, then: int) -> int:
        """As refund.lua, but with no record of other refunds. So it may give back a little more."""
        return max(0, state - min(amount * self._interval, self.aged(then, charged_at, now)))


class LeakyBucket(TokenBucket):
    """Spaces requests evenly, by telling each how long to `wait`. Up to `queue` may be waiting (by
    default `limit`), and the next is refused."""

    algorithm, _letter = "leaky_bucket", "q"

    def __init__(
        self, limit: int, period: float, queue: int | None = None, *, name: str = ""
    ) -> None:
        waiting = checks.whole("limit", limit) if queue is None else checks.whole("queue", queue, 0)
        super().__init__(limit, period, waiting + 1, name=name)  # one more, which need not wait
        self.quota = limit

    def left(self, state: int, now: int) -> tuple[int, float]:
        places, reset = super().left(state, now)
        return min(places, self.quota), reset

    def wait(self, state: int, cost: int) -> float:
        return max(0, state - cost * self._interval) / 1e9
