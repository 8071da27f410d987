"""The live tests in which Redis fails. They use the first copy, one test at a time."""

from ratetraps.lab import Fault
from ratetraps.lab.redis.faults import FAILOVER
from ratetraps.live.app import LiveApp
from ratetraps.live.run import Run
from ratetraps.promises.failover import the_old_primary_is_left
from ratetraps.promises.outage import DEADLINE_SECONDS, RESUME_SECONDS
from ratetraps.search.history import Outage
from ratetraps.search.request import Request

_POLL = 0.1  # seconds between two tries, while the app recovers
_BEFORE_A_RESTART = 2  # seconds that a copy gets to recover by itself, between two tests


def redis_fails(run: Run, fault: Fault, *, then_recovers: bool) -> None:
    run.burst(run.new_user(), 1)
    run.set_fault(fault)
    during = [run.send(run.new_user()) for _ in range(2)]
    run.set_fault(None)
    in_time = all(o.duration < run.app.usual_seconds + 2 * DEADLINE_SECONDS for o in during)
    failed_open = in_time and all(outcome.admitted for outcome in during)
    if then_recovers and failed_open and not limits_within(run, RESUME_SECONDS):
        run.drain(run.new_user())
        run.doubtful.clear()
        run.needs_a_repeat = False  # a minute of tries has shown the same


def redis_fails_over(run: Run) -> None:
    """It ends when the copy limits again, or has kept an old connection for too long."""
    run.burst(run.new_user(), 1)
    run.trace.accident(FAILOVER)
    run.app.copies[0].proxy.fail_over()
    run.history.outages.append(Outage(Fault.READONLY, run.now, run.now))
    until = run.now + RESUME_SECONDS
    with run.trace.folded():
        while run.now < until and not any(the_old_primary_is_left(run.history)):
            if _used_redis(run, run.new_user()) and limits_within(run, _POLL):
                return
            run.pause(_POLL)
    if run.now >= until:
        run.drain(run.new_user())
    run.doubtful.clear()
    run.needs_a_repeat = False  # many requests have shown the same


def limits_within(run: Run, seconds: float) -> bool:
    """Whether the first copy refuses a user who is over the limit again."""
    until = run.now + seconds
    while run.now < until:
        with run.unjudged():
            request = run.new_user()
            if _used_redis(run, request) and run.drain(request)[-1].refused:
                return True
        run.pause(_POLL)
    return False


def _used_redis(run: Run, request: Request) -> bool:
    outcome = run.send(request)
    return outcome.admitted and any(not isinstance(s.reply, Exception) for s in outcome.steps[-1:])


def repair(app: LiveApp) -> None:
    """After a test with an accident. A copy that does not use Redis again soon is restarted."""
    app.copies[0].proxy.set_fault(None)
    for number, copy in enumerate(app.copies):
        if not is_ready(app, number):
            copy.start()
            is_ready(app, number)


def is_ready(app: LiveApp, server: int) -> bool:
    run = Run(app, app.rates[0])
    run.trace.accident("the copy may still be connecting")  # so its times are not taken as usual
    until = run.now + _BEFORE_A_RESTART
    while run.now < until:
        with run.unjudged():
            if _used_redis(run, run.new_user().on(server)):
                return True
        run.pause(_POLL)
    return False
