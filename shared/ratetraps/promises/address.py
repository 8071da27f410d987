"""`address`, for an app: a client cannot get a new quota by seeming to move."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address
from itertools import dropwhile

from ratetraps.search.ask import Ask
from ratetraps.search.events import Requests
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History
from ratetraps.search.promise import Promise
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.app import AppDriver
from ratetraps.subject.driver import Request, ServerDriver

_IPV4, _IPV6 = "203.0.113.7", "2001:db8:0:1::1"


@dataclass(frozen=True)
class Visit(Ask):
    """A request from a given address. `forged` is what the client writes in X-Forwarded-For."""

    address: str = _IPV4
    forged: str = ""

    @property
    def forwarded_for(self) -> str:
        """A proxy appends the address that it sees, and an app behind one rightly believes that
        last entry. So it is there, and is true."""
        return f"{self.forged}, {self.address}"

    @property
    def settings(self) -> str:
        header = f", with X-Forwarded-For: {self.forwarded_for}" if self.forged else ""
        return f"the client's address is {self.address}{header}"

    def start(self, driver: ServerDriver) -> Request:
        assert isinstance(driver, AppDriver)
        request = driver.route.request(self.user)
        request["address"] = self.address
        if self.forged:
            request["headers"]["x-forwarded-for"] = self.forwarded_for
        return driver.send(self.who, request)


def no_new_quota(history: History) -> Iterator[Finding]:
    after_the_quota = dropwhile(lambda outcome: outcome.admitted, history.outcomes)
    for number, outcome in enumerate((o for o in after_the_quota if o.admitted), 1):
        ask = outcome.ask
        assert isinstance(ask, Visit)
        if number > ask.rate.earned_meanwhile(outcome.ended - history.outcomes[0].started):
            template = "A client had reached the limit, and was admitted again after "
            if ask.forged:
                template += "it sent X-Forwarded-For: {forged}. It must stay refused."
            else:
                template += "it moved to {address}, in the same /64 network. It must stay refused."
            yield finding(template, outcome, forged=ask.forged, address=ask.address)


def _tries(disguise: Visit) -> Requests:
    """A few in each disguise, since a fast rate may earn one meanwhile."""
    return Requests(disguise, min(disguise.rate.limit, 3))


def forging_and_moving(traffic: Traffic) -> Scenarios:
    """A client spends its quota. It then forges a header, or takes another address in its /64."""
    ipv4, ipv6 = (Visit(rate=traffic.ask().rate, address=home) for home in (_IPV4, _IPV6))
    forgeries = [replace(ipv4, forged=forged) for forged in ("192.0.2.1", "10.0.0.1", "unknown")]
    moves = [replace(ipv6, address=f"2001:db8:0:1:{host}") for host in (":2", "ffff:1:2:3")]
    for plain, disguises in [(ipv4, forgeries), (ipv6, moves)]:
        yield Scenario([*map(_tries, disguises)], set_up=[drain(plain, 0)])


def a_forgery(traffic: Traffic, ask: Ask) -> list[Event]:
    forged = IPv4Address(traffic.random.getrandbits(32))
    return [_tries(Visit(rate=ask.rate, forged=str(forged)))]


def after_a_drain(traffic: Traffic, ask: Ask, events: Sequence[Event]) -> Scenario:
    return Scenario(events, set_up=[drain(ask, 0)])


ADDRESS = Promise(
    title="Forged client addresses",
    goal="A client that has reached the limit must stay refused. It must not get in by forging "
    "X-Forwarded-For, or by using another address in its own IPv6 network.",
    rules=[no_new_quota],
    teaching=[forging_and_moving],
    workload=Workload(Visit(), moves=[a_forgery], frame=after_a_drain),
)
