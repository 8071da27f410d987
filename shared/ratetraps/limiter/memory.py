"""The rules in this process's memory, for while Redis is away.

Each function is its namesake in lua/, with the same arguments and the same report. Only requests
made without Redis are counted here, so a user within the limit is always admitted. So is a user
whose count was dropped to save space.
"""

import threading
import time
from bisect import bisect_right
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

from .rules import Rule

_MAX_BYTES = 10_000_000
State = tuple[int, ...]  # empty for a new user
Outcome = tuple[Any, State | None]  # the report, and the state after a charge if the cost fits


def token_bucket(state: State, now: int, charge: bool, increment: int, tolerance: int) -> Outcome:
    debt = max(0, state[0] - now * 1000) if state else 0
    return debt, (now * 1000 + debt + increment,) if debt <= tolerance else None


def fixed_window(
    state: State, now: int, charge: bool, cost: int, period: int, limit: int
) -> Outcome:
    window, left = now // period, period - now % period
    count = state[1] if state and state[0] == window else 0
    if count + cost > limit:
        return (left, limit - count, left), None
    count += cost * charge
    return (0, limit - count, left if count else 0), (window, count)


def sliding_counter(
    state: State, now: int, charge: bool, cost: int, period: int, limit: int
) -> Outcome:
    window, left = now // period, period - now % period
    stored, count, previous = state or (window, 0, 0)
    if stored != window:
        count, previous = 0, count if stored == window - 1 else 0
    carried, retry = -(-previous * left // period), 0
    if count + cost > limit:
        retry = left + period - (limit - cost) * period // count
    elif count + cost + carried > limit:
        retry = max(1, left - (limit - count - cost) * period // previous)
    else:
        count += cost * charge
    reset = left + period if count else left if previous else 0
    report = retry, max(0, limit - count - carried), reset
    return report, None if retry else (window, count, previous)


def sliding_log(
    state: State, now: int, charge: bool, cost: int, period: int, limit: int
) -> Outcome:
    log = state[bisect_right(state, now - period) :]  # oldest first
    if (excess := len(log) + cost - limit) > 0:
        return (log[excess - 1] + period - now, limit - len(log), log[-1] + period - now), None
    log += (now,) * (cost * charge)
    return (0, limit - len(log), log[-1] + period - now if log else 0), log


_ALGORITHMS: dict[str, Callable[..., Outcome]] = {
    "token_bucket": token_bucket,
    "leaky_bucket": token_bucket,
    "fixed_window": fixed_window,
    "sliding_counter": sliding_counter,
    "sliding_log": sliding_log,
}


def _refunded(algorithm: str, state: State, amount: int) -> State:
    if algorithm == "sliding_log":
        return state[: max(0, len(state) - amount)]
    if algorithm in ("token_bucket", "leaky_bucket"):
        return (state[0] - amount,)
    window, count, *previous = state
    rest = max(0, amount - count)
    return window, max(0, count - amount), *(max(0, older - rest) for older in previous)


class Memory:
    """Counts by key. When it is full, the key that has been quiet for longest goes."""

    def __init__(self) -> None:
        self._states: OrderedDict[bytes, State] = OrderedDict()
        self._bytes = 0
        self._lock = threading.Lock()
        # Windows begin when Redis's would, but a later step of the wall clock changes nothing.
        self._epoch = time.time_ns() - time.monotonic_ns()

    def apply(self, rules: dict[bytes, Rule], cost: int, charge: bool) -> list[Any]:
        """As all_or_nothing.lua: whether it charged, and each rule's report."""

        def outcomes(charge: bool) -> list[Outcome]:
            return [
                _ALGORITHMS[rule.algorithm](state, now, charge, *rule.arguments(cost))
                for rule, state in zip(rules.values(), states, strict=True)
            ]

        with self._lock:
            now = (self._epoch + time.monotonic_ns()) // 1000
            states = [self._pop(key) for key in rules]
            found = outcomes(False)
            if charged := charge and all(state is not None for _, state in found):
                found = outcomes(True)
                states = [state or () for _, state in found]
            for key, state in zip(rules, states, strict=True):
                self._put(key, state)
        return [charged, *(report for report, _ in found)]

    def refund(self, rules: dict[bytes, Rule], cost: int) -> None:
        with self._lock:
            for key, rule in rules.items():
                if state := self._pop(key):
                    self._put(key, _refunded(rule.algorithm, state, rule.arguments(cost)[0]))

    def reset(self, keys: Sequence[bytes]) -> None:
        with self._lock:
            for key in keys:
                self._pop(key)

    def _pop(self, key: bytes) -> State:
        state = self._states.pop(key, ())
        self._bytes -= _size(key, state)
        return state

    def _put(self, key: bytes, state: State) -> None:
        if state:
            self._states[key] = state
            self._bytes += _size(key, state)
        while self._bytes > _MAX_BYTES:
            self._pop(next(iter(self._states)))


def _size(key: bytes, state: State) -> int:
    """About how many bytes CPython takes for an entry."""
    return 200 + len(key) + 44 * len(state) if state else 0
