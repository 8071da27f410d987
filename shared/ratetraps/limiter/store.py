"""A dictionary with a bound on its memory, for the counts that this process keeps."""

from collections import OrderedDict
from typing import Generic, TypeVar

T = TypeVar("T")
MAX_BYTES = 10_000_000
_IMPORTANT_SHARE = 0.75  # the rest stays free for new entries, which may become important


class BoundedStore(Generic[T]):
    """When it is full, the ordinary entry that was written longest ago goes. Important entries go
    only to make room for other important ones. So a flood of new users cannot push out a user who
    is near the limit. It is not safe across threads."""

    def __init__(self) -> None:
        # Each is a pair: for the ordinary entries, and for the important ones.
        self._entries = OrderedDict[bytes, tuple[T, int]](), OrderedDict[bytes, tuple[T, int]]()
        self._bytes = [0, 0]

    def get(self, key: bytes) -> T | None:
        entry = self._entries[False].get(key) or self._entries[True].get(key)
        return entry[0] if entry else None

    def put(self, key: bytes, value: T, size: int, important: bool) -> None:
        entries = self._entries[important]
        if (old := entries.get(key)) and old[1] == size:  # the usual case, by a shorter way
            entries[key] = value, size
            entries.move_to_end(key)
            return
        self.remove(key)
        entries[key] = value, size
        self._bytes[important] += size
        while self._bytes[False] + self._bytes[True] > MAX_BYTES:
            kind = self._bytes[True] > _IMPORTANT_SHARE * MAX_BYTES
            _, (_, freed) = self._entries[kind].popitem(last=False)
            self._bytes[kind] -= freed

    def remove(self, key: bytes) -> None:
        if entry := self._entries[False].pop(key, None):
            self._bytes[False] -= entry[1]
        elif entry := self._entries[True].pop(key, None):
            self._bytes[True] -= entry[1]
