"""How a test, or a request that fails, says that a promise does not hold."""

from collections.abc import Sequence

from ratetraps.lab.trace import Row


class Broken(Exception):
    """A promise is broken. Without a name, it is whichever one was being checked.

    `at` is the id of the call that went wrong, for the timeline to mark. By default it marks its
    last row. `rows` is the timeline, if it has been made already.
    """

    def __init__(
        self, detail: str, promise: str | None = None, *, at: int = 0, rows: Sequence[Row] = ()
    ) -> None:
        super().__init__(detail)
        self.promise = promise
        self.call_id = at
        self.rows = rows


class Raised(Broken):
    """The limiter raised an exception, or the app answered with a 5xx status."""


class OtherStatus(Raised):
    """The app answered with a status that is neither its refusal nor its usual answer."""


def expect(promise: str, holds: bool, detail: str = "") -> None:
    if not holds:
        raise Broken(detail or f"{promise} does not hold", promise)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
