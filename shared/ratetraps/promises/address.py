"""`address`, for an app: a client cannot get a new quota by seeming to be another one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from ipaddress import IPv4Address
from itertools import groupby

from ratetraps.promises import rules
from ratetraps.protocol import HttpRequest
from ratetraps.search.events import NotShown, Send
from ratetraps.search.finding import Finding, finding
from ratetraps.search.generator import Workload
from ratetraps.search.history import History, Outcome, by_quota
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Event, Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain
from ratetraps.subject.app import AppDriver
from ratetraps.subject.broken import Broken, Raised
from ratetraps.subject.disguises import UNRELATED_PATH, Disguise, disguises
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.route import Route

TRIES = 3  # in each disguise, since a fast rate may earn one request meanwhile


@dataclass(frozen=True)
class Visit(Request):
    """A request from a given client address, perhaps in disguise."""

    address: str = "203.0.113.7"
    proxy: str | None = None
    disguise: Disguise | None = None
    moved: bool = False  # to this address, from another in the same /64 network

    @property
    def change(self) -> str:
        """What the client does to seem like another one."""
        if self.moved:
            return f"moves to {self.address}, in the same /64 network"
        return str(self.disguise or "")

    @property
    def settings(self) -> str:
        if self.change:
            return f"the client {self.change}"
        return f"the client's address is {self.address}"

    def http_request(self, route: Route) -> HttpRequest:
        plain = replace(route, proxy=self.proxy).request(self.user, self.address)
        if not self.disguise or self.disguise.kind.lower() == (route.user_header or "").lower():
            return plain
        return self.disguise.applied_to(plain, self.address)

    def excuses(self, error: Broken) -> bool:
        """An error gives the client no new quota."""
        return isinstance(error, Raised) and bool(self.disguise)

    def start(self, driver: ServerDriver) -> PendingRequest:
        assert isinstance(driver, AppDriver)
        return driver.send(self.who, self.http_request(driver.route_of(self.user)))


def _visit(request: Request) -> Visit:
    assert isinstance(request, Visit)
    return request


def got_in(tries: Sequence[Outcome], history: History) -> list[Outcome]:
    """Those that got the app's usual answer. If the limiter was not even asked, that proves nothing
    where the usual answer is a rejection, or where every path gets it."""
    usual = next((outcome for outcome in history.outcomes if outcome.admitted), None)

    def is_usual(outcome: Outcome) -> bool:
        types = {o.value["headers"].get("content-type") for o in (outcome, usual) if o and o.value}
        return outcome.admitted and len(types) == 1

    disguise = _visit(tries[0].request).disguise
    if not usual or disguise == UNRELATED_PATH:
        return []
    unrelated = [o for o in history.outcomes if _visit(o.request).disguise == UNRELATED_PATH]
    every_path = disguise and disguise.changes_the_path and any(map(is_usual, unrelated))
    needs_the_limiter = every_path or usual.value["status"] >= 400
    return [o for o in tries if is_usual(o) and (o.steps or not needs_the_limiter)]


def no_new_quota(history: History) -> Iterator[Finding]:
    """Without its disguise, the client is refused both before and after. So the admissions in
    between are not those of a new window."""
    runs = [list(run) for _, run in groupby(history.outcomes, lambda o: _visit(o.request).change)]
    for before, tries, after in zip(runs, runs[1:], runs[2:], strict=False):
        visit = _visit(tries[0].request)
        if visit.change and before[-1].refused and after[0].refused:
            admitted = got_in(tries, history)
            rate = visit.rates[0]
            earned = rate.earned_meanwhile(after[0].ended - before[-1].started)
            if len(admitted) >= min(TRIES, rate.limit) and len(admitted) > earned:
                template = "A client that has reached the limit gets in again if it {change}. It "
                template += "must stay refused."
                found = finding(template, admitted[0], before[-1:], change=visit.change)
                yield replace(found, variant=visit.disguise.kind if visit.disguise else "IPv6")


def clients_have_their_own_counts(history: History) -> Iterator[Finding]:
    for first, *_ in by_quota(history.outcomes).values():
        if first.refused:
            template = (
                "Two clients behind the proxy share one count. One had reached the limit, and then "
                "the very first request from {address} was refused."
            )
            address = _visit(first.request).address
            yield finding(template, first, allowance=rules.must_be_admitted(first), address=address)


def _attempt(plain: Visit, changed: Visit) -> list[Event]:
    tries = Send(changed, TRIES, until_refused=True, shown=1)
    return [tries, NotShown([replace(drain(plain), quota_left=0)])]


def two_clients(traffic: Traffic) -> Scenarios:
    """Behind a proxy, all requests come from one address."""
    ana = _visit(traffic.request())
    yield Scenario([drain(ana), Send(replace(ana, user="ben", address="198.51.100.9"))])


def in_disguise(traffic: Traffic) -> Scenarios:
    """A client spends its quota, and then changes one thing after another."""
    plain = _visit(traffic.request())
    attempts = [e for each in disguises() for e in _attempt(plain, replace(plain, disguise=each))]
    unrelated = NotShown(_attempt(plain, replace(plain, disguise=UNRELATED_PATH)))
    yield Scenario(attempts, set_up=[drain(plain), unrelated])


def moving(traffic: Traffic) -> Scenarios:
    """An IPv6 client has a whole /64 network to pick addresses from."""
    plain = replace(_visit(traffic.request()), address="2001:db8:0:1::1")
    for host in (":2", "ffff:1:2:3"):
        moved = replace(plain, address=f"2001:db8:0:1:{host}", moved=True)
        yield Scenario(_attempt(plain, moved), set_up=[drain(plain)])


def a_forgery(traffic: Traffic, request: Request) -> list[Event]:
    forged = Disguise("X-Forwarded-For", str(IPv4Address(traffic.random.getrandbits(32))))
    return _attempt(_visit(request), replace(_visit(request), disguise=forged))


def after_a_drain(traffic: Traffic, request: Request, events: Sequence[Event]) -> Scenario:
    return Scenario(events, set_up=[drain(request)])


PROMISE = Promise(
    title="Forged client addresses",
    goal="A client that has reached the limit must stay refused. It must not get in by forging a "
    "header, by making up a token, by spelling the URL differently, or by using another "
    "address in its own IPv6 network. Two clients must not share a count.",
    rules=[clients_have_their_own_counts, no_new_quota],
    quick_examples=[in_disguise, two_clients, moving],
    workload=Workload(Visit(), moves=[a_forgery], wrap=after_a_drain),
)


def behind(proxy: str | None) -> Promise:
    return replace(PROMISE, workload=replace(PROMISE.workload, request=Visit(proxy=proxy)))
