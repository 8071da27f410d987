"""Decides in this process's memory while Redis is away.

For each key it keeps two states: the one that Redis last gave, and the one after this process's own
last decision without Redis. Both can only miss requests that other processes admitted. So a
decision starts from whichever has less left, and a user within the limit is still admitted.

One state would not do. Redis never hears of what was admitted without it, so its next reply would
wipe that out, and each short outage would hand out the rest of the quota again.
"""

import threading
import time
from collections import deque

from .charge import Charge
from .plan import Plan, Reply
from .rules import Rule, State
from .store import BoundedStore

_BATCH = 32
_OWN = b"#own"  # added to a key, for this process's own state
_CLOCK_STEP = 1_000_000  # a state from further in the future shows that Redis's clock stepped back


class Memory:
    def __init__(self) -> None:
        self._states = BoundedStore[tuple[int, State]]()  # each with its time
        self._replies = deque[tuple[list[bytes], Reply, bool]]()  # not yet in `_states`
        self._lock = threading.Lock()
        # From the monotonic clock to Redis's, in microseconds. Until Redis has told us its time,
        # the wall clock stands in for it. A later step of the wall clock changes nothing.
        self._offset = (time.time_ns() - time.monotonic_ns()) // 1000

    def remember(self, keys: list[bytes], reply: Reply, near_limit: bool) -> None:
        """Keep what Redis has just said. Every request comes here, so it works in batches."""
        self._offset = reply[0] - time.monotonic_ns() // 1000
        self._replies.append((keys, reply, near_limit))
        if len(self._replies) >= _BATCH:
            with self._lock:
                self._store_replies()

    def run(self, plan: Plan, keys: list[bytes]) -> Reply:
        """What all_or_nothing.lua would do and give."""
        parts = list(zip(keys, plan.rules, plan.costs, strict=True))
        with self._lock:
            self._store_replies()
            now = self._now()
            states = {key: self._most_used(key, rule, now) for key, rule, _ in parts}
            fits = not any(rule.retry_after(states[key], now, cost) for key, rule, cost in parts)
            for key, rule, cost in parts:
                if plan.action == "force" or (plan.action == "charge" and fits):
                    states[key] = rule.charged(states[key], now, cost)
                self._put(key + _OWN, rule, states[key], now)
        return [now, fits, *states.values()]

    def refund(self, charge: Charge, amount: int) -> None:
        with self._lock:
            self._store_replies()
            now = max(self._now(), charge.time)
            for key, rule, then in charge.parts():
                for name in key, key + _OWN:
                    state = self._get(name, rule, now)
                    self._put(name, rule, rule.refunded(state, now, amount, charge.time, then), now)

    def reset(self, keys: list[bytes]) -> None:
        with self._lock:
            self._store_replies()
            for key in keys:
                self._states.remove(key)
                self._states.remove(key + _OWN)

    def _store_replies(self) -> None:
        for _ in range(len(self._replies)):
            keys, reply, near_limit = self._replies.popleft()
            for place, key in enumerate(keys, 2):
                self._states.put(
                    key, (reply[0], reply[place]), _size(key, reply[place]), near_limit
                )

    def _now(self) -> int:
        return self._offset + time.monotonic_ns() // 1000

    def _most_used(self, key: bytes, rule: Rule, now: int) -> State:
        def freedom(state: State) -> tuple[int, float]:
            remaining, reset_after = rule.left(state, now)
            return remaining, -reset_after

        return min(self._get(key + _OWN, rule, now), self._get(key, rule, now), key=freedom)

    def _get(self, key: bytes, rule: Rule, now: int) -> State:
        then, state = self._states.get(key) or (now, rule.UNUSED)
        return rule.UNUSED if then > now + _CLOCK_STEP else rule.aged(state, then, max(then, now))

    def _put(self, key: bytes, rule: Rule, state: State, now: int) -> None:
        remaining, reset_after = rule.left(state, now)
        if reset_after:
            self._states.put(key, (now, state), _size(key, state), 2 * remaining <= rule.quota)
        else:
            self._states.remove(key)


def _size(key: bytes, state: State) -> int:
    """About how many bytes CPython takes for an entry."""
    return 360 + len(key) + (0 if type(state) is int else 150 * len(state))
