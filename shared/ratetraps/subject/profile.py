"""What a first look has shown about an app. An app does more than limit requests, and the promises
must not blame its limiter for that. audit/profiling.py fills this in."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os.path import commonprefix

from ratetraps.lab.redis.proxy import Step, keys_in

_MAX_EXAMPLES = 20


@dataclass(frozen=True)
class Profile:
    """The defaults are right for a file, which is all limiter."""

    statuses: frozenset[int] = frozenset()  # of admitted requests, while Redis works
    healthy_seconds: float = 0  # that an admitted request takes, while Redis works
    limiter_keys: tuple[bytes, ...] = ()  # examples
    other_keys: tuple[bytes, ...] = ()  # examples, such as a session's key

    def is_limiters(self, key: bytes) -> bool:
        """Each user has other keys than those that the first look saw. So a key belongs with the
        examples that it is most like."""
        return _likeness(key, self.limiter_keys) >= _likeness(key, self.other_keys)

    def limiter_steps(self, steps: list[Step]) -> list[Step]:
        return [step for step in steps if self.is_limiter_step(step)] if self.other_keys else steps

    def is_limiter_step(self, step: Step) -> bool:
        keys = keys_in([step])
        return not keys or any(map(self.is_limiters, keys))


def unlike_each_other(keys: Iterable[bytes]) -> tuple[bytes, ...]:
    """A few examples that stand for all: those whose starts differ most from their neighbours'."""
    neighbours = sorted(pairwise([b"", *sorted(keys)]), key=lambda pair: _shared(*pair))
    return tuple(key for _, key in neighbours[:_MAX_EXAMPLES])


def _likeness(key: bytes, examples: Sequence[bytes]) -> int:
    """The most bytes that it shares with one example, at their starts and at their ends."""
    return max((_shared(key, e) + _shared(key[::-1], e[::-1]) for e in examples), default=0)


def _shared(one: bytes, other: bytes) -> int:
    return len(commonprefix([one, other]))  # noqa: RUF071  (they are not paths)
