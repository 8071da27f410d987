"""State that must not be shared with a forked worker."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class PerProcess(Generic[T]):
    """One value for each process, made when that process first asks for it.

    After a fork the sockets are the parent's, and its threads are gone. Making the value late
    matters too: under `gunicorn -k gevent --preload`, a lock made at import is not yet gevent's,
    and waiting on it would stop every request in the worker.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._values: dict[int, T] = {}

    def get(self) -> T:
        try:
            return self._values[os.getpid()]
        except KeyError:
            return self._values.setdefault(os.getpid(), self._make())

    def pop(self) -> T | None:
        return self._values.pop(os.getpid(), None)
