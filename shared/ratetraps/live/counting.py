"""The live tests of the count: alone, on two copies, in a race, and after an accident."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

from ratetraps.lab.redis.proxy import Step
from ratetraps.live.run import Ended, Run
from ratetraps.promises import rules
from ratetraps.promises.lost_reply import lease_pause
from ratetraps.search.history import History, Outcome
from ratetraps.search.request import Request

TOO_SLOW = (
    "the app or this machine was too slow to show a fault at this rate. Pick a faster route, or "
    "give the app a longer period"
)
_MAX_HOLD = 1  # second


def expect_to_notice(run: Run, too_many: int) -> None:
    """In a slow burst, a sound limiter earns more requests, and so a fault can hide. This asks the
    rule whether it would have noticed so many more admissions at the end."""
    *earlier, last = run.history.outcomes
    extra = last._replace(
        admitted=True, refused=False, request=replace(last.request, cost=too_many)
    )
    if not any(rules.no_more_than_a_quota(History([*earlier, extra]))):
        run.obstacle = TOO_SLOW


def a_new_user(run: Run, servers: int = 1) -> None:
    """With two servers, they take turns."""
    run.avoid_edges()
    run.drain(run.new_user(), servers)
    expect_to_notice(run, run.rate.limit)


def scripts_are_forgotten(run: Run, server: int) -> None:
    request = run.new_user().on(server)
    run.avoid_edges()
    run.send(request)
    run.trace.accident("Redis restarts: it keeps its data and forgets its scripts")
    run.app.store.forget_scripts()
    run.drain(request)
    expect_to_notice(run, run.rate.limit)


def a_reply_is_lost(run: Run, step: int) -> None:
    """The connection drops after Redis has run this step of a user's first request."""

    def lose(number: int) -> bool:
        if number == step:
            run.trace.accident("Redis runs the next command, but its reply is lost")
        return number == step

    request = run.new_user()
    run.avoid_edges()
    lost = run.send(request, lose)
    if run.is_repeat and run.app.first_steps > 2:  # it may have taken a lock, so let that expire
        run.pause(lease_pause(request).seconds)
    last = run.drain(request.on(1))[-1]
    may_be_charged_again = any(each.reply_lost for each in lost.steps[:-1])
    refilled = last.ended >= min(lost.started + run.rate.interval, _edge_after(run, lost))
    if may_be_charged_again and refilled:
        run.obstacle = TOO_SLOW


def _edge_after(run: Run, outcome: Outcome) -> float:
    return run.next_edge(outcome.started - run.now)


def a_race(run: Run, tokens_left: int, step: int, steps: int) -> None:
    """One request is held before this step, while a second one takes all its `steps`."""
    request = run.new_user()
    second, held = threading.Thread(target=_request, args=[run, request.on(1)], daemon=True), 0.0

    once = threading.Lock()

    def overtake(number: int) -> None:
        nonlocal held
        if number == step and once.acquire(blocking=False):  # two connections may be at this step
            began, own = time.time(), list(run.app.copies[0].proxy.exchanges)
            second.start()
            while second.is_alive() and (held := time.time() - began) < _MAX_HOLD:
                rivals = [e for e in run.copy_for(request.on(1)).proxy.exchanges if e not in own]
                if any(len(e.steps) >= steps or _is_retrying(e.steps) for e in rivals):
                    return
                time.sleep(0.001)

    run.avoid_edges()
    run.burst(request, run.rate.limit - tokens_left)
    first = run.send(request, overtake)
    if second.ident:
        second.join()
    run.drain(request)
    if step:  # otherwise the first request had read nothing yet
        expect_to_notice(run, 1)
    if held >= _MAX_HOLD:
        run.obstacle = "the app did not run two requests at the same time"
    if first.call in run.doubtful and _waits_for_redis(run, request, 1.5 * held + 0.01):
        run.doubtful.remove(first.call)


def _request(run: Run, request: Request) -> None:
    with suppress(Ended):
        run.send(request)


def _is_retrying(steps: list[Step]) -> bool:
    """As for a lock that the held request has."""
    return len(steps) > 1 and steps[-1].command[:2] == steps[-2].command[:2]


def _waits_for_redis(run: Run, drained: Request, seconds: float) -> bool:
    """If a user over the limit is still refused, a hold this long does not make the app give up."""
    with run.unjudged():
        return run.send(drained, lambda step: time.sleep(0 if step else seconds)).refused
    return False
