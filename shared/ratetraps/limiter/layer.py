"""What all four layers share: the decision, dark launch, the kill switch, counts and the hook."""

import inspect
import logging
from collections import Counter
from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple

from .logs import ThrottledLog
from .rules import Rule

_dark_logger = logging.getLogger("ratetraps.limiter.dark")
_USER_IN_LOG = 64  # characters


class _Fields(NamedTuple):
    allowed: bool
    remaining: int = 0  # under the tightest rule
    retry_after: float = 0.0  # when refused: until the same request would fit. inf if never
    reset_after: float = 0.0  # until that rule's whole quota is back
    limit: int = 0  # that rule's whole quota
    wait: float = 0.0  # when allowed by a LeakyBucket: sleep this long first
    without_redis: bool = False  # Redis failed, so this process decided alone
    dark: bool = False  # the layer is in dark launch, so it allows whatever it finds
    would_refuse: bool = False  # and enforcing it would have refused


class Decision(_Fields):
    """Times are in seconds. It is true when allowed.

    After one request to a full TokenBucket(100, 60): remaining is 99 and reset_after is 0.6.
    """

    # These are not fields of the tuple, so a decision still compares and prints as plain values.
    rule: Rule | None = None  # the one that `limit` and `reset_after` are about
    # The fields of its Charge, until `settle` pops them. That is one step, even among threads.
    unsettled: list[tuple[Any, ...]] | None = None

    def changed(self, **fields: Any) -> "Decision":
        """As `_replace`, but it keeps the rule and the charge."""
        copy = self._replace(**fields)
        copy.rule, copy.unsettled = self.rule, self.unsettled
        return copy

    def __bool__(self) -> bool:
        return self.allowed


class Mode(StrEnum):
    ENFORCE = "enforce"
    DARK = "dark"  # decides, logs and counts, but lets everything through
    OFF = "off"  # does nothing, and does not touch Redis


Switch = str | Callable[[], str]
Hook = Callable[[str, str, Decision], object]  # the layer's name, the user, the decision
ALLOWED = Decision(True)
DARK, OFF = Mode.DARK, Mode.OFF  # looking a member up in its enum is slow enough to measure


def in_dark_launch(decision: Decision) -> Decision:
    return decision.changed(allowed=True, would_refuse=not decision.allowed, wait=0.0, dark=True)


class Layer:
    _switch: Mode | Callable[[], str]

    def __init__(self, name: str, mode: Switch, on_decision: Hook | None) -> None:
        if inspect.iscoroutinefunction(on_decision):
            raise TypeError("on_decision is never awaited, so it cannot be async")
        self._last_mode = Mode.ENFORCE
        self.name, self.mode, self.on_decision = name, mode, on_decision
        self.counts = Counter[str]()  # of "refused", "would_refuse" and "without_redis"
        self._mode_log, self._hook_log = ThrottledLog(), ThrottledLog()  # neither hides the other
        self._dark_log = ThrottledLog(_dark_logger)

    @property
    def mode(self) -> Mode:
        """Set it at any time, to a mode or to a function that reads your feature flag. It is not
        kept in Redis, because it must work when Redis is the problem."""
        if type(self._switch) is Mode:
            return self._switch
        try:
            self._last_mode = Mode(self._switch())  # type: ignore[operator]
        except Exception as error:
            self._mode_log.warn(f"{self.name} cannot read its mode, and stays as it was", error)
        return self._last_mode

    @mode.setter
    def mode(self, switch: Switch) -> None:
        if inspect.iscoroutinefunction(switch):
            raise TypeError("a mode's function is never awaited, so it cannot be async")
        if callable(switch):
            self._switch = switch
        else:
            self._switch = self._last_mode = Mode(switch)

    def _publish(self, mode: Mode, user: str, decision: Decision) -> Decision:
        """Turn what enforcing would do into what this mode does, count it and call the hook."""
        if mode is DARK:
            if not decision.allowed:
                self._dark_log.warn(f"{self.name} would refuse {user[:_USER_IN_LOG]!r}")
            decision = in_dark_launch(decision)
        # Counter.update is one step for threads, where += is not.
        if not decision.allowed or decision.would_refuse:
            self.counts.update(["would_refuse" if decision.allowed else "refused"])
        if decision.without_redis:
            self.counts.update(["without_redis"])
        if self.on_decision:
            try:
                self.on_decision(self.name, user, decision)
            except Exception as error:
                self._hook_log.warn(f"{self.name}'s on_decision failed", error)
        return decision
