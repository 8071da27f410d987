import math

from ratetraps.lab import Call, Lab
from ratetraps.promises import Adapter, Broken, Rate, Request, ServerDriver, Subject

SLACK = 0.005  # seconds, for answers that count in milliseconds


def promise(lab: Lab, impl: Subject) -> str:
    """Admitted requests start evenly spaced, and none waits longer than max_wait. None is
    refused while the queue has room for a whole turn."""
    for rate, gaps in lab.each([(Rate(10, 60), 2.5), (Rate(4, 1), 6.5), (Rate(2, 3600), 0.5)]):
        max_wait = gaps * rate.interval
        for part in lab.each([_in_turn, _at_once]):
            part(lab, impl.through(_adapter(max_wait)), rate, max_wait)
    return "evenly spaced, and refused past the bound, at 3 rates"


def _adapter(max_wait: float) -> Adapter:
    return Adapter("enqueue", lambda user, rate: (user, *rate, max_wait), _queued)


def _queued(call: Call) -> bool:
    if type(call.value) not in (int, float, type(None)):
        raise Broken(f"enqueue() must return seconds, None or null, not {call.value!r}")
    return call.value is not None


def _in_turn(lab: Lab, impl: Subject, rate: Rate, max_wait: float) -> None:
    a, places = impl.server(rate), math.floor(max_wait / rate.interval) + 1
    free_at = {"ana": 0.0, "ben": 0.0}
    # A flood, another user, a pause in which a little drains, and a long rest that earns no burst.
    rounds = [("ana", 0, places + 9), ("ben", 0, 1), ("ana", 1.2, 3), ("ana", 30, places + 1)]
    rounds.append(("ana", places - 0.1, 2))  # the last turn is not forgotten before its gap is over
    for user, pause, requests in rounds:
        lab.wait(pause * rate.interval)
        for _ in range(requests):
            free_at[user] = _expect_turn(a, a.start(user), free_at[user], max_wait)


def _expect_turn(a: ServerDriver, request: Request, free_at: float, max_wait: float) -> float:
    """Gives when the queue is next free."""
    wait, due = request.value, max(0, free_at - a.lab.now)
    if wait is None:
        # A bound on the number waiting allows only whole gaps.
        if due <= max_wait // a.rate.interval * a.rate.interval:
            raise Broken(
                f"a request is refused that would wait {due:.3g} s of {max_wait:g} allowed"
            )
        return free_at
    if wait > max_wait + SLACK:
        raise Broken(f"a request is queued for {wait:.3g} s, and clients give up at {max_wait:g}")
    if not abs(wait - due) <= SLACK:
        raise Broken(f"a request is told {wait:.3g} s, where its turn is in {due:.3g} s")
    return a.lab.now + float(wait) + a.rate.interval


def _at_once(lab: Lab, impl: Subject, rate: Rate, max_wait: float) -> None:
    if rate.interval < 1:
        return  # a lock's own sleep would be as long as the gap
    for order in lab.every_order():
        a, b = impl.servers(2, rate)
        a.spend("ben", 1)
        requests = [a.start("ana"), b.start("ana")]
        order.run()
        starts = sorted((r.call.ended or 0) + r.value for r in requests if r.admitted)
        if len(starts) != (2 if max_wait > rate.interval else 1):
            raise Broken(
                f"{len(starts)} of 2 admitted to an empty queue, with {max_wait:g} s allowed"
            )
        if starts[1:] and abs(starts[1] - starts[0] - rate.interval) > 1:
            raise Broken(f"two requests start {starts[1] - starts[0]:.2f} s apart, at {rate}")
