"""The live tests of what the limiter stores. They read each key's TTL, and do not wait for it."""

import time

from ratetraps.lab import Key
from ratetraps.lab.redis.proxy import keys_in
from ratetraps.lab.trace import words
from ratetraps.live.run import Run

USERS_FOR_SLOTS = 20  # `cluster` judges the spread of so many
_LATE_WRITE = 1  # second. An app may set a TTL just after it has answered


def _new_keys(run: Run, old: set[bytes]) -> list[Key]:
    """Only those that this test's requests have used. The app may write others at any time."""
    under_way = [exchange.steps for exchange in run.app.copies[0].proxy.exchanges]
    steps = [s for each in [*under_way, *(o.steps for o in run.history.outcomes)] for s in each]
    return run.app.keys(
        k for k in keys_in(steps) if k not in old and run.app.profile.is_limiters(k)
    )


def _lasting(run: Run, old: set[bytes]) -> list[Key]:
    """Those that Redis would still hold long after the user has left."""
    longest = max(rate.few_periods for rate in run.app.rates)
    limit = (time.time() + longest) * 1000
    return [key for key in _new_keys(run, old) if key.deadline is None or key.deadline > limit]


def _look_at_the_end(run: Run, old: set[bytes]) -> None:
    until = run.now + _LATE_WRITE
    while (lasting := _lasting(run, old)) and run.now < until:
        run.pause(0.05)
    run.history.snapshots += [[], lasting]


def a_user_leaves(run: Run, requests: int) -> None:
    old, request = set(run.app.store.names()), run.new_user()
    run.send(request)
    run.burst(request, requests - 1)
    _look_at_the_end(run, old)


def a_server_dies(run: Run) -> None:
    """What Redis holds between two steps is what a server that died there would leave."""
    old, request = set(run.app.store.names()), run.new_user()

    def look(step: int) -> None:
        if step and not run.history.snapshots and (lasting := _lasting(run, old)):
            run.history.snapshots += [[], lasting]
            run.trace.accident("if the server dies here, the next command never runs")

    run.send(request, look)


def a_key_expires(run: Run, step: int) -> None:
    """The user's keys expire just before this step of the second request."""
    old, request = set(run.app.store.names()), run.new_user()
    run.burst(request, 1)
    expiring = [key.name for key in _new_keys(run, old) if key.deadline]

    def expire(number: int) -> None:
        for name in expiring if number == step else ():
            run.app.store.delete(name)
            run.trace.accident(f"{words([name])} expires, just before the next command")

    run.history.lost_a_key.append(run.send(request, expire).call)
    _look_at_the_end(run, old)


def many_users(run: Run) -> None:
    run.drain(run.new_user())
    with run.trace.folded():
        for _ in range(USERS_FOR_SLOTS - 1):
            run.send(run.new_user())
    if run.app.monitor.missed_a_script:
        run.obstacle = "this backend cannot show which keys a script uses. Install Redis or Docker"
