from dataclasses import replace

from ratetraps.lab import Lab
from ratetraps.promises import Adapter, Broken, Rate, ServerDriver, Subject
from ratetraps.promises.basics import basics

PROXY, TRUSTED = "10.0.0.1", ["10.0.0.0/8"]
ADDRESSES = {"ana": "203.0.113.7", "ben": "203.0.113.8"}
RATE = Rate(3, 60)


def promise(lab: Lab, impl: Subject) -> str:
    """Each client has one count of its own, which expires, whatever it writes in X-Forwarded-For.
    A client is an IPv4 address, also when mapped into IPv6, or an IPv6 /64, in any spelling and
    with any port. Only the proxies in the `trusted` networks append true addresses."""
    impl = impl.through(Adapter(arguments=lambda user, r: (PROXY, ADDRESSES[user], TRUSTED, *r)))
    for part in lab.each([_new_quota, _victim, _last_request, basics]):
        part(lab, impl)
    return "a forged header changes nothing"


def arriving(a: ServerDriver, peer: str, header: str) -> ServerDriver:
    a.lab.trace.note(f"the peer is {peer}, and the header is {header!r}")
    return replace(a, adapter=Adapter(arguments=lambda _, rate: (peer, header, TRUSTED, *rate)))


def _new_quota(lab: Lab, impl: Subject) -> None:
    ana = ADDRESSES["ana"]
    disguises = [
        ("forging an entry", PROXY, f"192.0.2.1, {ana}"),
        ("forging an entry, with no proxy in between", ana, "192.0.2.1"),
        ("coming through two proxies", PROXY, f"{ana}, 10.0.0.2"),
    ]
    for trick, peer, header in lab.each(disguises):
        a = impl.server(RATE)
        arriving(a, PROXY, ana).spend("ana", RATE.limit)
        if arriving(a, peer, header).ask("ana"):
            raise Broken(f"ana has used her {RATE}, and gets one more by {trick}")


def _victim(lab: Lab, impl: Subject) -> None:
    a = impl.server(RATE)
    arriving(a, PROXY, f"{ADDRESSES['ben']}, {ADDRESSES['ana']}").spend("ana", RATE.limit)
    arriving(a, PROXY, ADDRESSES["ben"]).expect_quota("ben", RATE.limit, "ben, whom ana named,")


def _last_request(lab: Lab, impl: Subject) -> None:
    for order in lab.every_order():
        a, b = impl.servers(2, RATE)
        a.spend("ana", RATE.limit - 1)
        requests = [a.start("ana"), b.start("ana")]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"{admitted} of 2 requests admitted, with room for 1")
