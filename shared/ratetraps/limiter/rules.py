"""The five rules. Each checks its settings, makes its script's arguments and reads the report."""

from typing import Any, ClassVar
from urllib.parse import quote

from . import checks

Reading = tuple[float, int, float, float]  # retry after, remaining, reset after, wait


class Rule:
    """`limit` requests in `period` seconds.

    Its key holds its algorithm, settings and name, so rules that differ in any of these never
    share a count. Name a rule to keep it apart from an equal one, as for two routes.
    """

    algorithm: ClassVar[str]  # a file in lua/
    _letter: ClassVar[str]  # stands for the algorithm in a key

    def __init__(self, limit: int, period: float, *, name: str = "") -> None:
        self.limit = checks.whole("limit", limit)
        self.period = checks.seconds("period", period)
        self.name = name
        self.capacity = limit  # the largest cost that can ever fit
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
        return cost, self._micros, self.limit

    def read(self, report: Any, cost: int, charged: bool) -> Reading:
        """`charged` says whether the script was to charge the cost, if it fitted."""
        retry, remaining, reset = report
        return retry / 1e6, remaining, reset / 1e6, 0.0


class FixedWindow(Rule):
    """Counts in windows on the clock. Up to twice the limit can pass around an edge."""

    algorithm, _letter = "fixed_window", "f"


class SlidingCounter(Rule):
    """Estimates the last period from this window and the one before."""

    algorithm, _letter = "sliding_counter", "c"


class SlidingLog(Rule):
    """Exact in every period. It stores each admitted request, so the limit is bounded."""

    algorithm, _letter = "sliding_log", "l"

    def __init__(self, limit: int, period: float, *, name: str = "") -> None:
        super().__init__(checks.whole("a log's limit", limit, most=100_000), period, name=name)


class TokenBucket(Rule):
    """Up to `burst` at once (by default `limit`), and then an even rate. The usual choice."""

    algorithm, _letter = "token_bucket", "t"

    def __init__(
        self, limit: int, period: float, burst: int | None = None, *, name: str = ""
    ) -> None:
        super().__init__(limit, period, name=name)
        self.capacity = limit if burst is None else checks.whole("burst", burst)
        self._interval = -(-self._micros * 1000 // limit)  # nanoseconds for a token, rounded up
        if self._interval < 1000:
            raise ValueError(f"{self!r} is faster than the most, a million a second")
        if self.capacity * period / limit > checks.LONGEST:
            raise ValueError(f"{self!r} would take over a year to earn its {self.capacity}")

    def arguments(self, cost: int) -> tuple[int, ...]:
        """GCRA's increment and tolerance."""
        return cost * self._interval, (self.capacity - cost) * self._interval

    def read(self, report: Any, cost: int, charged: bool) -> Reading:
        debt, interval = report, self._interval
        excess = debt - (self.capacity - cost) * interval
        if excess <= 0:
            excess, debt = 0, debt + charged * cost * interval
        remaining = self.capacity + -debt // interval  # rounded down
        return excess / 1e9, remaining if remaining > 0 else 0, debt / 1e9, 0.0


class LeakyBucket(TokenBucket):
    """Spaces requests evenly, by telling each how long to `wait`. Up to `queue` may be waiting (by
    default `limit`), and the next is refused."""

    algorithm, _letter = "leaky_bucket", "q"

    def __init__(
        self, limit: int, period: float, queue: int | None = None, *, name: str = ""
    ) -> None:
        waiting = checks.whole("limit", limit) if queue is None else checks.whole("queue", queue, 0)
        super().__init__(limit, period, waiting + 1, name=name)

    def read(self, report: Any, cost: int, charged: bool) -> Reading:
        retry, remaining, reset, _ = super().read(report, cost, charged)
        return retry, remaining, reset, report / 1e9 if charged and not retry else 0.0
