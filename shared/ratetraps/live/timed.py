"""The live tests that have to wait. They run side by side, and each ends within three periods.

Bursts go to the first copy, and requests at a steady pace to the second.
"""

import math

from ratetraps.lab.redis.proxy import keys_in
from ratetraps.live.counting import TOO_SLOW
from ratetraps.live.run import Run
from ratetraps.promises.headers import wait_for_reset
from ratetraps.promises.retry_after import ROUND_TRIP, told_to_wait
from ratetraps.promises.steady import even_gap
from ratetraps.search.request import Request

PERIODS = 2.9
_JUST_AFTER = 0.02  # seconds


def _lead(run: Run) -> float:
    """Time for a burst, also while it takes turns with those of other tests."""
    return min(0.1 + 5 * run.burst_seconds, run.rate.period / 4 + run.burst_seconds)


def _across(run: Run, request: Request, requests: int, earliest: float, latest: float) -> None:
    """A burst just before a window may end, and a drain just after it."""
    run.pause_until(earliest - _lead(run))
    before = run.burst(request, requests)
    run.pause_until(latest + _JUST_AFTER)
    after = run.drain(request)
    # Twice the limit is too many only if little has been earned between the two bursts.
    seconds = after[-1].ended - [*before, *after][0].started
    is_too_long = seconds > max(1, run.rate.limit - 2) * run.rate.interval
    if is_too_long or any(outcome.ended > earliest for outcome in before):
        run.obstacle = TOO_SLOW


def across_the_clocks_edge(run: Run) -> None:
    edge = run.next_edge(_lead(run))
    _across(run, run.new_user(), run.rate.limit, edge, edge)


def across_the_end_of_the_first_period(run: Run) -> None:
    """For a window that starts with a user's first request."""
    request, period = run.new_user(), run.rate.period
    first = run.send(request)
    _across(run, request, run.rate.limit - 1, first.started + period, first.ended + period)


def across_an_edge_and_an_expiry(run: Run) -> None:
    """A window's first request may set a TTL that ends just after the window. A sliding counter
    still needs that count."""
    request, start, period = run.new_user(), run.next_edge(), run.rate.period
    run.pause_until(start + _JUST_AFTER)
    first = run.send(request)
    _across(run, request, run.rate.limit - 1, start + period, first.ended + period)


def after_each_expiry(run: Run) -> None:
    """The rule of `idle` judges one window on the clock, so this starts with one."""
    request, start, period = run.new_user(), run.next_edge(), run.rate.period
    run.pause_until(start + _JUST_AFTER)
    if run.drain(request)[-1].ended > start + period / 2:
        run.obstacle = TOO_SLOW
    for _ in range(3):
        expiry, name = _next_expiry(run)
        if expiry < start + 0.9 * period:
            run.pause_until(expiry + _JUST_AFTER)
            run.trace.expiry(name)
        else:
            run.pause_until(min(run.now + 0.28 * period, start + 0.9 * period))
        run.drain(request)


def _next_expiry(run: Run) -> tuple[float, bytes]:
    keys = run.app.keys(keys_in(step for o in run.history.outcomes for step in o.steps))
    expiries = [(k.deadline / 1000 - run.history.began_at, k.name) for k in keys if k.deadline]
    return min(expiries, default=(math.inf, b""))


def an_even_pace(run: Run) -> None:
    """Each gap counts from the last answer, so a delay cannot bring two requests closer."""
    request, until = run.new_user().on(1), run.now + PERIODS * run.rate.period
    gap = even_gap(request, 0.9)
    with run.summed_up() as outcomes:
        outcomes.append(run.send(request))
        while run.now + gap < until and outcomes[-1].admitted:
            run.pause(gap)
            outcomes.append(run.send(request))
    if len(outcomes) <= min(run.rate.limit, PERIODS * run.rate.period / gap - 1):
        run.obstacle = TOO_SLOW


def overload(run: Run, load: float) -> None:
    """A drain, and then requests at `load` times the rate."""
    request, until = run.new_user().on(1), run.now + PERIODS * run.rate.period
    run.drain(request)
    began = moment = run.now
    with run.summed_up() as outcomes:
        while (moment := moment + run.rate.interval / load) < until and run.now < until:
            run.pause_until(moment)
            outcomes.append(run.send(request))
    if (
        len(outcomes) < (until - began) / run.rate.interval - 1
        or began > until - 2 * run.rate.period
    ):
        run.obstacle = TOO_SLOW


def waiting_as_told(run: Run, fraction: float) -> None:
    """A wait that is rounded the wrong way shows only at some fractions of a second."""
    request = run.new_user()
    run.drain(request)
    run.pause(fraction * min(1, run.rate.period / 2))
    refusal = run.drain(request)[-1]
    _ask_again(run, request, refusal.ended, told_to_wait(refusal, run.history))


def waiting_until_reset(run: Run) -> None:
    request = run.new_user()
    refusal = run.drain(request)[-1]
    _ask_again(run, request, refusal.ended, wait_for_reset(refusal, run.history))


def _ask_again(run: Run, request: Request, since: float, seconds: float | None) -> None:
    if seconds is None:
        return
    if seconds > run.rate.full_rest + 2:
        run.obstacle = f"the app said to wait for {seconds:.0f} s, which is too long to try"
        return
    run.pause_until(since + seconds + ROUND_TRIP)
    if run.send(request).started > since + seconds + 0.25:
        run.obstacle = TOO_SLOW
