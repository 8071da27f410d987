"""A model of each algorithm: what it may decide for one user. Everything here is pure.

An algorithm's name leaves some things open, such as where a window begins. So a model is a set of
states, one for each possibility that fits the decisions so far. `at` lets time pass, and may split
a state into several. `after` takes in a decision, and gives None if the state rules it out. A
limiter fits for as long as one state is left.

Times are seconds on the lab's clock. Requests that come back to back count as one moment.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol, Self

from ratetraps.lab.trace import clock_face, duration
from ratetraps.subject.broken import count
from ratetraps.subject.rate import Rate, since_edge

# A limiter may round its clock to milliseconds, and a key lives through its TTL's last one. So
# within this many seconds of a boundary, either decision is right.
SLACK = 0.003
_MARGINS = (0, 1, 0.5)  # see SlidingCounter


class State(Protocol):
    def at(self, now: float) -> Iterator[Self]: ...

    def after(self, admitted: bool) -> Self | None: ...

    def reason(self) -> str:
        """What the algorithm would decide by, for a message."""


# Gives the states before a user's first request, at its time. The most usual come first.
Model = Callable[[Rate, float], list[State]]


@dataclass(frozen=True)
class FixedWindow:
    """Windows last one period and do not overlap. Nothing else is assumed of where they lie."""

    rate: Rate
    earliest: float = -math.inf  # the current window began between these two times
    latest: float = -math.inf
    admitted: int = 0

    def at(self, now: float) -> Iterator[Self]:
        period = self.rate.period
        if now - period - SLACK <= self.latest:
            yield replace(self, earliest=max(self.earliest, now - period - SLACK))
        if (earliest := max(self.earliest + period, now - period) - SLACK) <= now:
            yield replace(self, earliest=earliest, latest=now, admitted=0)

    def after(self, admitted: bool) -> Self | None:
        if admitted != (self.admitted < self.rate.limit):
            return None
        return replace(self, admitted=self.admitted + admitted)

    def reason(self) -> str:
        start = _likeliest_start(self.earliest, self.latest, self.rate)
        if not self.admitted:
            return f"a new window of {duration(self.rate.period)} has begun, and its count is 0"
        return f"{_window(start, self.rate)} has admitted {self.admitted} of {self.rate.limit}"


@dataclass(frozen=True)
class TokenBucket:
    """Also GCRA, and a leaky bucket that is used as a meter.

    A bucket may add whole tokens on a steady beat. That beat goes on while the bucket is full, so
    the next token may be nearly due when the first is spent. `most` allows for this.
    """

    rate: Rate
    now: float
    tokens: float
    most: float
    spent: int = 0  # since it was last full
    left: int = 0  # of the limit, at this moment

    def at(self, now: float) -> Iterator[Self]:
        limit = self.rate.limit
        earned = (now - self.now) / self.rate.interval
        yield replace(
            self,
            now=now,
            tokens=min(limit, self.tokens + earned),
            most=limit + 1 if self.tokens + earned > limit else min(limit + 1, self.most + earned),
            spent=0 if self.tokens + earned > limit + 1 else self.spent,
            left=limit,
        )

    def after(self, admitted: bool) -> Self | None:
        # Each token's cost may have been rounded to a millisecond, as in GCRA.
        rounding = (SLACK + 0.001 * self.spent) / self.rate.interval + 0.005
        if not admitted:
            return self if self.tokens < 1 + rounding else None
        if self.most < 1 - rounding or not self.left:
            return None
        tokens = self.tokens - 1
        most = self.most - 1
        return replace(self, tokens=tokens, most=most, spent=self.spent + 1, left=self.left - 1)

    def reason(self) -> str:
        return (
            f"it holds {_cut(max(0, self.tokens))} of {count(self.rate.limit, 'token')}, "
            f"and earns one every {duration(self.rate.interval)}"
        )


@dataclass(frozen=True)
class SlidingLog:
    rate: Rate
    now: float = 0
    times: tuple[float, ...] = ()  # of the admissions that may still count

    def at(self, now: float) -> Iterator[Self]:
        recent = tuple(time for time in self.times if now - time <= self.rate.period + SLACK)
        yield replace(self, now=now, times=recent)

    def after(self, admitted: bool) -> Self | None:
        if not admitted:
            return self if len(self.times) >= self.rate.limit else None
        if sum(self.now - time < self.rate.period - SLACK for time in self.times) < self.rate.limit:
            return replace(self, times=(*self.times, self.now))
        return None

    def reason(self) -> str:
        text = f"it admitted {len(self.times)} in the last {duration(self.rate.period)}"
        return f"{text}, the oldest from {clock_face(self.times[0])}" if self.times else text


@dataclass(frozen=True)
class SlidingCounter:
    """It admits while its estimate is under the limit, less `margin`.

    The margin stands for the rounding: 0 for floor(estimate) < limit, which is estimate < limit;
    1 for ceil(estimate) < limit, which is estimate + 1 <= limit; and 0.5 for the nearest.
    """

    rate: Rate
    margin: float
    earliest: float  # the current window began between these two times
    latest: float
    restarts: bool = False  # whether a window with no admission yet may begin anew at a request
    gap: float = 0  # from the end of the previous window to the start of this one
    now: float = 0
    current: int = 0
    previous: int = 0

    def at(self, now: float) -> Iterator[Self]:
        period = self.rate.period
        state = replace(self, now=now)
        while state.earliest <= now + SLACK:
            if (earliest := max(state.earliest, now - period - SLACK)) <= state.latest:
                yield replace(state, earliest=earliest, latest=min(state.latest, now + SLACK))
                if state.restarts and not state.current:
                    gap = state.gap + now - state.latest if state.previous else 0
                    yield replace(state, earliest=now, latest=now, gap=gap)
            state = replace(state, earliest=state.earliest + period, latest=state.latest + period)
            state = replace(state, gap=0, current=0, previous=state.current)

    def after(self, admitted: bool) -> Self | None:
        room = self.rate.limit - self.current
        after = replace(self, current=self.current + admitted)
        if not 0 < room <= self.previous:  # the previous window's weight makes no difference
            return after if admitted == (room > 0) else None
        # A later start gives the previous window more weight. From this one on, it refuses.
        weight = (room - self.margin) / self.previous
        start = self.now + self.gap - (1 - weight) * self.rate.period
        if admitted:
            after = replace(after, latest=min(self.latest, start + SLACK))
        else:
            after = replace(after, earliest=max(self.earliest, start - SLACK))
        return after if after.earliest <= after.latest else None

    def reason(self) -> str:
        start = _likeliest_start(self.earliest, self.latest, self.rate)
        weight = min(1, max(0, 1 - (self.now - start + self.gap) / self.rate.period))
        estimate = self.current + self.previous * weight
        text = f"{_window(start, self.rate)} has admitted {self.current}"
        if not self.previous:
            return f"{text} of {self.rate.limit}, and the one before it none"
        text += f" and the one before it {self.previous}, so the estimate is {self.current} + "
        text += f"{self.previous} * {weight:.3g} = {_cut(estimate)} of {self.rate.limit}"
        if self.rate.limit - 1 < estimate < self.rate.limit:
            rounded = {0: "down", 0.5: "to the nearest", 1: "up"}[self.margin]
            return f"{text}. Your earlier decisions rounded that {rounded}"
        return text


def fixed_window(rate: Rate, now: float) -> list[State]:
    return [FixedWindow(rate)]


def token_bucket(rate: Rate, now: float) -> list[State]:
    """The beat starts with the first request, or is on the clock."""
    on_the_clock = since_edge(now, rate.period) % rate.interval / rate.interval
    return [TokenBucket(rate, now, rate.limit, rate.limit + due) for due in (0, on_the_clock)]


def sliding_log(rate: Rate, now: float) -> list[State]:
    return [SlidingLog(rate)]


def usual_sliding_counter(rate: Rate, now: float) -> list[State]:
    """Windows are on the clock, or begin with a request."""
    edge = now - since_edge(now, rate.period)
    placings = [(edge, edge, False), (now, now, True)]
    return [SlidingCounter(rate, margin, *where) for where in placings for margin in _MARGINS]


def sliding_counter(rate: Rate, now: float) -> list[State]:
    """They may also be on a clock with any offset, as a monotonic one has."""
    offset = [SlidingCounter(rate, margin, now - rate.period, now) for margin in _MARGINS]
    return [*usual_sliding_counter(rate, now), *offset]


def _likeliest_start(earliest: float, latest: float, rate: Rate) -> float:
    edge = latest + SLACK - since_edge(latest + SLACK, rate.period)
    return edge if edge >= earliest - SLACK else latest


def _window(start: float, rate: Rate) -> str:
    end = clock_face(start + rate.period)
    return f"the window from {clock_face(start)} to {end}" if start >= 0 else f"the window to {end}"


def _cut(number: float) -> str:
    """Two decimals, never rounded up: 0.999 of a token must not read as 1."""
    return f"{math.floor(number * 100 + 1e-9) / 100:g}"
