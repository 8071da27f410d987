from ratetraps.lab import Lab
from ratetraps.promises import Broken, Request, ServerDriver, Subject

CAP, LEASE = 2, 30


def promise(lab: Lab, impl: Subject) -> str:
    """Never more than the cap in flight. A crashed request's slot comes back within two leases,
    even under steady traffic, and a late release frees nobody else's."""
    parts = [_basics, _race, _crash, _many_crashes, _late_release, _slow_release, _staggered]
    for part in lab.each(parts):
        part(lab, impl)
    return f"within the cap in {lab.orders_tried} orders, and through crashes"


def _acquire(
    a: ServerDriver, request: str, user: str = "ana", cap: int = CAP, lease: int = LEASE
) -> Request:
    return a.request(request, "acquire", user, request, cap, lease)


def _release(a: ServerDriver, request: str) -> None:
    a.tell(f"{request} ends", "release", "ana", request)


def _expect_free(
    a: ServerDriver,
    name: str,
    free: int,
    when: str,
    user: str = "ana",
    cap: int = CAP,
    lease: int = LEASE,
) -> None:
    """Take every slot that there is, with requests called name1, name2 and so on."""
    taken = 0
    while taken <= free and _acquire(a, f"{name}{taken + 1}", user, cap, lease).admitted:
        taken += 1
    if taken != free:
        found = f"at least {taken}" if taken > free else taken
        raise Broken(f"{when}, {user} has {found} of {cap} slots free, where {free} should be")


def _basics(lab: Lab, impl: Subject) -> None:
    for cap in lab.each([2, 1, 5]):
        a, b = impl.servers(2)
        _expect_free(a, "first", cap, "at first", cap=cap)
        _expect_free(b, "extra", 0, "on another server", cap=cap)
        _expect_free(b, "other", cap, "while ana is busy", user="ben", cap=cap)
        _release(a, "first1")
        _expect_free(b, "next", 1, "after one release", cap=cap)


def _race(lab: Lab, impl: Subject) -> None:
    for free in lab.each([1, 2]):
        for order in lab.every_order():
            a, b = impl.servers(2)
            _acquire(a, "first", cap=free + 1).finish()
            requests = [_acquire(a, "second", cap=free + 1), _acquire(b, "third", cap=free + 1)]
            order.run()
            if (admitted := sum(request.admitted for request in requests)) != free:
                raise Broken(f"{admitted} of 2 admitted, with {free} of {free + 1} slots free")


def _crash(lab: Lab, impl: Subject) -> None:
    for turns in lab.each([99, 1, 2, 3]):
        for traffic in lab.each([True, False]):
            a, b = impl.servers(2)
            _acquire(a, "doomed")
            a.advance(turns)
            a.server.kill()
            if traffic:
                lab.trace.note("ana makes a quick request every 10 s")
                with lab.trace.folded():
                    for number in range(6):
                        lab.wait(10)
                        if _acquire(b, f"quick{number}").admitted:
                            _release(b, f"quick{number}")
            lab.wait_until(2 * LEASE + 1)
            _expect_free(b, "later", CAP, "two leases after a crash")


def _many_crashes(lab: Lab, impl: Subject) -> None:
    """Slots come back though nothing is ever released, and under a lease of another length."""
    a = impl.server()
    lab.trace.note("with a lease of 5 s, a request starts every 4 s and is never released")
    for number in range(1, 7):
        if not _acquire(a, f"lost{number}", cap=3, lease=5).admitted:
            raise Broken(
                "all 3 slots are taken, though only 2 requests began in the last two leases"
            )
        lab.wait(4)


def _late_release(lab: Lab, impl: Subject) -> None:
    a, b = impl.servers(2)
    _acquire(a, "slow").finish()
    lab.wait(2 * LEASE + 1)
    _expect_free(b, "later", CAP, "two leases after a request began")
    _release(a, "slow")
    _expect_free(b, "extra", 0, "after a late release")


def _slow_release(lab: Lab, impl: Subject) -> None:
    """The lease ends in the middle of a release, and the slot may pass to another request."""
    for turns in lab.each([1, 2]):
        for order in lab.every_order(1):
            a, b = impl.servers(2)
            _acquire(a, "slow", cap=1).finish()
            lab.wait(LEASE - 0.01)
            a.server.start("release", "ana", "slow", outcome=lambda _: "slow ends")
            a.advance(turns)
            lab.wait(0.02)
            request = _acquire(b, "next", cap=1)
            order.run()
            _expect_free(b, "extra", 0 if request.admitted else 1, "after a late release", cap=1)


def _staggered(lab: Lab, impl: Subject) -> None:
    """Each request has its whole lease, however long ago the first one began."""
    lease = 300
    for gap in lab.each([200, 450]):
        a = impl.server()
        _acquire(a, "first", lease=lease).finish()
        lab.wait(200)
        _acquire(a, "second", lease=lease).finish()
        _release(a, "first")
        if gap > lease:
            lab.wait_until(gap)
            _acquire(a, "third", lease=lease).finish()
            _release(a, "second")
        lab.wait(lease - 1)
        _expect_free(
            a, "later", 1, f"{lease - 1} s into one request's lease of {lease}", lease=lease
        )
