"""How a promise says that it does not hold."""

from collections.abc import Iterator
from contextlib import contextmanager

from ratetraps.lab import Call, Unanswered


class Broken(Exception):
    """A promise is broken. Without a name, it is whichever one was being checked.

    `at` is the call that went wrong, for the timeline to mark. By default it marks its last row.
    """

    def __init__(self, detail: str, promise: str | None = None, *, at: Call | None = None) -> None:
        super().__init__(detail)
        self.promise = promise
        self.call_id = at.id if at else 0


def expect(promise: str, holds: bool, detail: str = "") -> None:
    if not holds:
        raise Broken(detail or f"{promise} does not hold", promise)


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


@contextmanager
def must_answer(when: str) -> Iterator[None]:
    """A request that never ends rules out a verdict, unless a promise is about just that."""
    try:
        yield
    except Unanswered as error:
        raise Broken(f"no answer {when}: {error}") from None
