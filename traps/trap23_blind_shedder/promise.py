from typing import NamedTuple

from ratetraps.lab import Lab
from ratetraps.promises import Broken, Request, ServerDriver, Subject
from ratetraps.promises.broken import count


class Fleet(NamedTuple):
    capacity: int
    reserve: int

    def start(self, a: ServerDriver, request: str, critical: bool) -> Request:
        return a.request(request, "admit", request, critical, *self)

    def flood(self, a: ServerDriver, name: str, requests: int) -> int:
        """Ordinary requests that stay running. Gives how many got in."""
        with a.lab.trace.folded():
            admitted = sum(self.start(a, f"{name}{n}", False).admitted for n in range(requests))
        a.sum_up(f"{requests} listings arrive: {admitted} admitted")
        return admitted

    def expect_payments(self, a: ServerDriver, name: str, requests: int, when: str = "") -> None:
        for number in range(requests):
            if not self.start(a, f"{name}{number + 1}", True).admitted:
                raise Broken(f"a critical request is shed{when}, with a reserve of {self.reserve}")


def promise(lab: Lab, impl: Subject) -> str:
    """Ordinary requests get all of the fleet but the reserve, and critical ones get any place that
    is free, so they still get in during a flood. A dead request's place comes back within an
    hour."""
    for fleet in lab.each([Fleet(10, 2), Fleet(3, 1), Fleet(20, 7)]):
        races = [_race, _race_a_payment] if fleet.capacity < 5 else []  # each order fills it anew
        for part in lab.each([_flood, _no_flood, *races]):
            part(lab, impl, fleet)
    return "critical requests get through a flood, in 3 fleets"


def _flood(lab: Lab, impl: Subject, fleet: Fleet) -> None:
    (a, b), room = impl.servers(2), fleet.capacity - fleet.reserve
    admitted = fleet.flood(a, "listing", fleet.capacity) + fleet.flood(b, "more", fleet.capacity)
    lab.wait(5)
    fleet.expect_payments(b, "payment", fleet.reserve)
    if admitted != room:
        raise Broken(f"a flood gets {count(admitted, 'place')}, where {room} are not reserved")

    with lab.trace.folded():
        for number in range(fleet.reserve):
            b.tell("it ends", "finish", f"payment{number + 1}", True)
    lab.trace.note("the payments end")
    a.tell("one listing ends", "finish", "listing0", False)
    if (admitted := fleet.flood(b, "late", fleet.capacity)) != 1:
        raise Broken(f"one ordinary request ended, and {admitted} took its place")
    fleet.expect_payments(a, "refund", fleet.reserve)


def _no_flood(lab: Lab, impl: Subject, fleet: Fleet) -> None:
    """The reserve is the least that critical requests get, and not the most."""
    fleet.expect_payments(impl.server(), "payment", fleet.capacity, " while places are free")


def _race(lab: Lab, impl: Subject, fleet: Fleet) -> None:
    for order in lab.every_order():
        a, b = impl.servers(2)
        fleet.flood(a, "listing", fleet.capacity - fleet.reserve - 1)
        requests = [fleet.start(a, "one", False), fleet.start(b, "other", False)]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"{admitted} ordinary requests admitted with 1 place left for them")


def _race_a_payment(lab: Lab, impl: Subject, fleet: Fleet) -> None:
    """A request that will be shed must not hold the last place, even for a moment."""
    for order in lab.every_order():
        a, b = impl.servers(2)
        fleet.flood(a, "listing", fleet.capacity - fleet.reserve)
        fleet.expect_payments(a, "refund", fleet.reserve - 1)
        listing, payment = fleet.start(a, "listing", False), fleet.start(b, "payment", True)
        order.run()
        if listing.admitted or not payment.admitted:
            raise Broken("an ordinary request gets in the way of a critical one, in the reserve")
