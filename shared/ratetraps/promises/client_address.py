"""Trap 25's `address`: each client has one count, whatever it writes in X-Forwarded-For.

Each request knows which client really sent it, and the common rules count it against that client.
So a disguise that works shows as one admission too many, and two clients that share a count show as
a refusal with no reason.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Self
from zlib import crc32

from ratetraps.promises import expiry, steady
from ratetraps.promises.common import COMMON_EXAMPLES, COMMON_RULES
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Note, Pause, Send
from ratetraps.search.generator import Workload
from ratetraps.search.promise import Promise
from ratetraps.search.request import NEW_USER, Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import MANY, Scenarios, Traffic, drain, repeated_drains, spend_all_but
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import HOUR, WEEK, Rate

ONCE = Rate(1, HOUR)
PROXY = "10.0.0.1"
TRUSTED = ("10.0.0.0/8", "172.16.0.0/12", "198.51.100.10/32", "2001:db8:ffff::/120")
OTHER_PROXIES = ["10.200.3.4", "172.31.255.254", "198.51.100.10", "2001:db8:ffff::a"]
ANA_4, ANA_6 = "203.0.113.7", "2001:db8:0:a::1"
BEN_4, BEN_6 = "192.0.2.1", "2001:db8:b::1"
# The addresses of one client. In the last row, the :: reaches into the first 64 bits.
HOMES = [
    [ANA_4],
    [ANA_6, "2001:db8:0:a::", "2001:db8::a:1:2:3:4", f"2001:db8:0:a:8000:ffff:{BEN_4}"],
    ["2001:db8::1", "2001:db8::443", "2001:db8::1:0:0:1", "2001:db8:0:0:1::", "2001:db8::"],
]
# What a client may write in the header: other clients, proxies, long lists, and any other text.
FORGERIES = [BEN_4, BEN_6, PROXY, f"{BEN_4}, {PROXY}", "127.0.0.1", ", ".join([BEN_4] * 400)]
FORGERIES += ["unknown", " ", ",", '"', "[", "[::1", "999.1.1.1", "1.2.3.4:x", "é", "a b;c=%s"]


@dataclass(frozen=True)
class Visit(Request):
    """A request that `user` really sent. By default it has an address made from that name."""

    peer: str = PROXY
    header: str | None = None
    trusted: tuple[str, ...] = TRUSTED

    @property
    def forwarded_for(self) -> str:
        made_up = IPv4Address("100.64.0.0") + crc32(self.user.encode()) % 2**22
        return str(made_up) if self.header is None else self.header

    @property
    def settings(self) -> str:
        if self.user == NEW_USER:
            return f"each client connects through {self.peer}, which names it in X-Forwarded-For"
        header = self.forwarded_for
        header = header if len(header) < 90 else f"{header[:20]} ... {header[-50:]}"
        return f"the connection is from {self.peer}, with X-Forwarded-For: {header!r}"

    def resolve(self, number: int, accepted: Sequence[Request]) -> Self | None:
        """A new client is called by its address."""
        visit = super().resolve(number, accepted)
        if visit and self.user == NEW_USER:
            return replace(visit, user=visit.forwarded_for, header=visit.forwarded_for)
        return visit

    def start(self, driver: ServerDriver) -> PendingRequest:
        arguments = self.peer, self.forwarded_for, list(self.trusted), *self.rate
        return driver.request(self.who, "allow", *arguments)


def trust(networks: Sequence[str] = TRUSTED) -> Note:
    return Note(f"the trusted proxies are: {', '.join(networks) or 'none'}")


def visit(user: str, *hops: str, comma: str = ", ") -> Visit:
    """The last hop is the peer, and the others are the header."""
    return Visit(user, ONCE, peer=hops[-1], header=comma.join(hops[:-1]))


def spellings(text: str) -> list[str]:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        unpadded = ":".join(f"{int(group, 16):x}" for group in address.exploded.split(":"))
        return [address.exploded, unpadded, text.upper(), f"[{text}]:443", f"[{text}]:50123"]
    in_hex = f"::ffff:{address.packed.hex(':', 2)}"
    mapped = [f"::ffff:{text}", f"::FFFF:{text}", f"0:0:0:0:0:ffff:{text}", in_hex]
    return [f"{text}:443", f"{text}:50123", *mapped, f"[::ffff:{text}]:443"]


def a_forged_entry(traffic: Traffic) -> Scenarios:
    """Ana forges an entry, behind a proxy or not. She must not get a new quota, nor spend ben's."""
    plain, ben = (
        replace(visit(*hops, PROXY), rate=Rate(3, 60)) for hops in [("ana", ANA_4), ("ben", BEN_4)]
    )
    routes = [(BEN_4, ANA_4, PROXY), (BEN_4, ANA_4), (ANA_4, "10.0.0.2", PROXY)]
    for hops in [*routes, (ANA_4, BEN_4, ANA_4, PROXY)]:  # she may also forge her own address
        disguise = replace(visit("ana", *hops), rate=plain.rate)
        yield Scenario([spend_all_but(plain, 0), Send(disguise), drain(ben)])


def clients_like_proxies(traffic: Traffic) -> Scenarios:
    """A private address, or one just outside a trusted network, is a client like any other."""
    outside = ["192.168.1.5", "127.0.0.1", "11.0.0.0", "100.0.0.1", "110.0.0.1", "172.32.0.0"]
    outside += ["172.15.255.255", "198.51.100.1", "198.51.100.11", "198.51.100.100", "::1"]
    outside += ["2001:db8:ffff::100", "fd00::1", "2001:db8:7::a00:1", "2001:db8:8::ffff:10.0.0.1"]
    requests = [(visit(home, BEN_4, home), visit(home, BEN_6, home, PROXY)) for home in outside]
    yield Scenario([Send(request) for pair in requests for request in pair], [trust()])


def clients_apart(traffic: Traffic) -> Scenarios:
    """Addresses that differ in one digit or one group are different clients, also in a crowd."""
    ipv4 = [ANA_4, "203.0.113.6", "203.0.113.70", "203.0.11.37", "203.0.112.7", "202.0.113.7"]
    ipv6 = ["2001:db8::1", "2001:db8:0:1::1", "2001:db8:1::1", "2001:db9::1", "3001:db8::1"]
    ipv6 += ["2001:db8:1:11::1", "2001:db8:11:1::1", "2001:db8:0:10::1", "2001:db8::2:3:4:5:6"]
    ipv6 += [f"2001:db8:0:3:0:ffff:{ANA_4}", "2001:db8:0:8000::1"]
    forms = [
        {home: home for home in ipv4 + ipv6},
        {home: f"::ffff:{home}" for home in ipv4} | {home: f"[{home}]:443" for home in ipv6},
        {home: spellings(home)[-2] for home in ipv4},
    ]
    for written in forms:
        for proxies in ([PROXY], []):
            requests = [visit(home, form, *proxies) for home, form in written.items()]
            yield Scenario([*map(Send, requests)], [trust()])

    # Requests that start inside a trusted network.
    inside = [visit(PROXY, PROXY), visit("10.0.0.2", "10.0.0.2")]
    inside += [visit(home, home, "10.0.0.2", PROXY) for home in ("10.0.0.3", "10.0.0.4")]
    inside += [visit("10.0.0.2", "10.0.0.2", PROXY), visit("10.0.0.3", "10.0.0.3")]
    inside += [visit("10.0.0.4", form, PROXY) for form in spellings("10.0.0.4")]
    inside += [visit("10.0.0.4", form) for form in spellings("10.0.0.4")]
    yield Scenario([*map(Send, inside * 2)], [trust()])

    # Who is trusted is an argument, and may differ from one call to the next.
    events: list[Event] = [trust(), Send(visit("ana", ANA_4, PROXY))]
    for networks in [("192.168.0.0/16",), ()]:
        direct = replace(visit(PROXY, BEN_4, PROXY), trusted=networks)
        events += [trust(networks), Send(direct), Send(replace(direct, header=BEN_6))]
    yield Scenario(events)

    ana = [visit("ana", f"192.0.2.{n}", ANA_4, PROXY).on(n % 2) for n in range(8)]
    yield Scenario([Crowd([*ana, visit("ben", BEN_4, PROXY)])], [trust()])


def many_clients(traffic: Traffic) -> Scenarios:
    """Among 1,000 clients, about eight pairs share a hash of 16 bits."""
    yield Scenario([Send(Visit(NEW_USER, ONCE), MANY)], [trust()])


def a_long_period(traffic: Traffic) -> Scenarios:
    """The generated requests try no pause within a period, so they miss a count that ends early."""
    ana = Visit(rate=Rate(3, WEEK))
    yield Scenario([drain(ana), *repeated_drains(ana, 0.27, 3)], [trust()])


def disguises(traffic: Traffic, request: Request) -> list[Event]:
    """Ana may make one request. Whether she is disguised or not, it is charged to her alone.
    Ben then comes through the same proxies as her refused request."""
    random = traffic.random
    home, victim = random.choice(HOMES), random.choice([BEN_4, BEN_6])
    proxies = random.choices([PROXY, *OTHER_PROXIES], k=random.choice([0, 1, 1, 2, 12]))
    hops = [random.choice([hop, *spellings(hop)]) for hop in [random.choice(home), *proxies]]
    forged = random.sample(FORGERIES, random.randint(0, 2))
    comma = random.choice([", ", ",", " ,  ", ",\t"])
    disguise, plain = visit("ana", *forged, *hops, comma=comma), visit("ana", home[0], PROXY)
    ben = visit("ben", victim, *hops[1:], comma=comma)
    return [*map(Send, [disguise, plain, disguise, ben]), Pause(ONCE.full_rest)]


def with_trust(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return Scenario(events, [trust()])


PROMISE = Promise(
    title="Forged client addresses",
    goal="Each client has one count, whatever it writes in X-Forwarded-For. Only the proxies "
    "in the `trusted` networks add true addresses to that header. A client is one IPv4 "
    "address or one IPv6 /64 network. An address may have a port, may be spelled in any "
    "way, and may be an IPv4 address mapped into IPv6. An idle client's data must be gone after "
    "five periods and a minute.",
    rules=[*COMMON_RULES, expiry.nothing_is_left],
    quick_examples=[a_forged_entry],
    examples=[
        clients_like_proxies,
        clients_apart,
        many_clients,
        a_long_period,
        *COMMON_EXAMPLES,
        steady.an_even_pace,
        expiry.one_request_or_many,
    ],
    workload=Workload(Visit(), moves=[disguises], wrap=with_trust),
)
