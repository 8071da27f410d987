from ratetraps.lab import Lab
from ratetraps.promises import Adapter, Broken, Rate, Request, ServerDriver, Subject
from ratetraps.promises.basics import basics
from ratetraps.promises.driver import LATENCY
from ratetraps.promises.rate import HOUR


def promise(lab: Lab, impl: Subject) -> str:
    """A request is admitted if all of its cost fits in what the user has left, and is then charged
    all of it. A refusal changes nothing. A cost is a whole number from 1 to many thousands, and may
    be above the limit. Idle users' data expires."""
    impl = impl.through(Adapter(arguments=lambda user, rate: (user, *rate, 1)))
    for part in lab.each([_in_turn, _after_a_pause, _refill_goes_on, _at_once, basics]):
        part(lab, impl)
    return f"a cost is charged whole or not at all, in {lab.orders_tried} orders"


def start(a: ServerDriver, cost: int) -> Request:
    return a.request(f"ana's cost of {cost}", "allow", "ana", *a.rate, cost)


def _in_turn(lab: Lab, impl: Subject) -> None:
    for costs in lab.each([(8, 5, 2, 1), (11, 10, 1), (5, 100, 6, 3, 3, 2, 1), (1, 10, 9, 1)]):
        a = impl.server()
        left = a.rate.limit
        for cost in costs:
            lab.wait(LATENCY)
            admitted = start(a, cost).admitted
            if admitted != (cost <= left):
                answer = "admitted" if admitted else "refused"
                raise Broken(f"a cost of {cost} is {answer} with {left} of {a.rate.limit} left")
            left -= cost * admitted


def _after_a_pause(lab: Lab, impl: Subject) -> None:
    """A pause earns nothing beyond the limit, so there is no saving up for a heavy request."""
    for costs in lab.each([(11,), (9, 2), (5, 4, 3)]):
        a = impl.server()
        start(a, 1).finish()
        lab.wait(0.9 * a.rate.period)
        if (admitted := sum(cost for cost in costs if start(a, cost).admitted)) > a.rate.limit:
            raise Broken(f"after a pause, costs of {admitted} are admitted at once, at {a.rate}")


def _refill_goes_on(lab: Lab, impl: Subject) -> None:
    """What a pause earns depends on the algorithm, so compare it with and without refusals."""

    def left_after(seconds: int, refused_cost: int | None) -> int:
        lab.reset()
        a = impl.server()
        start(a, a.rate.limit).finish()
        if refused_cost:
            times = range(2, seconds, 4)
            with lab.trace.folded():
                for time in times:
                    lab.wait_until(time)
                    if start(a, refused_cost).admitted:
                        raise Broken(f"a cost of {refused_cost} is admitted, and cannot fit yet")
            a.sum_up(f"a cost of {refused_cost} is refused {len(times)} times, 4 s apart")
        lab.wait_until(seconds)
        return a.drain("ana")

    for seconds, cost in lab.each([(39, 10), (39, 11), (93, 11)]):
        due, left = left_after(seconds, None), left_after(seconds, cost)
        if left != due:
            raise Broken(f"ana has {left} after some refusals, and would have {due} without them")


def _at_once(lab: Lab, impl: Subject) -> None:
    """Charging and then refunding is not enough: meanwhile a request that fits finds no room."""
    for spent, costs in lab.each([(5, (3, 3)), (5, (6, 4)), (0, (6, 6)), (5, (2, 2))]):
        for order in lab.every_order():
            a, b = impl.servers(2, Rate(10, HOUR))
            if spent:
                start(a, spent).finish()
            requests = [start(a, costs[0]), start(b, costs[1])]
            order.run()
            _expect_exact(a, list(zip(costs, requests, strict=True)), a.rate.limit - spent)


def _expect_exact(a: ServerDriver, requests: list[tuple[int, Request]], tokens: int) -> None:
    charged = sum(cost for cost, request in requests if request.admitted)
    told, left = f"with {tokens} left, two requests at once get {charged}", tokens - charged
    if left < 0:
        raise Broken(told)
    for cost, request in requests:
        if not request.admitted and cost <= left:
            raise Broken(f"{told}: a cost of {cost} is refused, and fits", at=request.call.id)
    if (later := a.drain("ana")) != left:
        raise Broken(f"{told}, and later ones get {later}, where {left} are due")
