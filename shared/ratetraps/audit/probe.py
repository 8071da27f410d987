"""What a first look needs from an app. simulated.py and live.py each provide it."""

from contextlib import AbstractContextManager
from typing import Protocol

from ratetraps.search.history import Outcome
from ratetraps.subject.route import Route

TRIES = 3  # a window may end during a burst, and a busy machine may make the app fail open


class Probe(Protocol):
    route: Route
    redis_env: str

    def new_user(self) -> str: ...

    def ask(self, user: str, *, at_the_address_of: str = "") -> Outcome:
        """Raises Broken if the request fails."""

    def ttls(self) -> dict[bytes, float]:
        """The seconds that each key has left. They are infinite for a key with no TTL."""

    def without(self, key: bytes) -> AbstractContextManager[None]:
        """The key is missing from Redis during this block."""
