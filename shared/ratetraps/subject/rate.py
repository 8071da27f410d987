"""A limit and its period, and the tolerances that follow from them."""

from typing import NamedTuple

from ratetraps.lab.clock import START
from ratetraps.lab.trace import duration
from ratetraps.protocol import SECOND

HOUR, DAY, WEEK = 3600, 86400, 604800


class Rate(NamedTuple):
    limit: int
    period: float  # in seconds

    def __str__(self) -> str:
        names: dict[float, str] = {
            1: "a second",
            60: "a minute",
            HOUR: "an hour",
            DAY: "a day",
            WEEK: "a week",
        }
        return f"{self.limit} {names.get(self.period, f'per {duration(self.period)}')}"

    @property
    def interval(self) -> float:
        """Seconds to earn one request."""
        return self.period / self.limit

    @property
    def full_rest(self) -> float:
        """Seconds after which every sound algorithm has forgotten a user's requests."""
        return 2.2 * self.period + 1

    @property
    def few_periods(self) -> float:
        """Seconds after which nothing of an idle user should remain."""
        return 5 * self.period + 60

    def earned_meanwhile(self, seconds: float) -> int:
        """Requests that may rightly be earned while a limiter takes time, as for a lock."""
        return round(seconds / self.interval)


def since_edge(time: float, period: float) -> float:
    """Seconds from the last multiple of `period` in Unix time, to a `time` on the lab's clock."""
    return (START // SECOND % period + time) % period


TEN_A_MINUTE = Rate(10, 60)
