"""`address`: where users differ by address, a client cannot get a new quota by seeming to move."""

from collections.abc import Iterator
from dataclasses import dataclass

from ratetraps.promises.app import AppDriver
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import TEN_A_MINUTE
from ratetraps.promises.search import Ask, Finding, History, Requests, Scenario, Search, Traffic
from ratetraps.promises.search.traffic import drain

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
        return f"{self.who} comes from {self.address}{header}"

    def start(self, driver: ServerDriver) -> Request:
        assert isinstance(driver, AppDriver)
        request = driver.route.request(self.user)
        request["address"] = self.address
        if self.forged:
            request["headers"]["x-forwarded-for"] = self.forwarded_for
        return driver.send(self.who, request)


def address_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    rate = traffic.subject.rate(TEN_A_MINUTE)
    forgeries = [Visit(rate=rate, forged=forged) for forged in ("192.0.2.1", "10.0.0.1", "unknown")]
    moves = [Visit(rate=rate, address=f"2001:db8:0:1:{host}") for host in (":2", "ffff:1:2:3")]
    for home, disguises in [(_IPV4, forgeries), (_IPV6, moves)]:
        plain = Visit(rate=rate, address=home)
        # A few in each disguise, since a fast rate may earn one meanwhile.
        tries = [Requests(disguise, min(rate.limit, 3)) for disguise in disguises]
        yield Scenario(tries, set_up=[drain(plain, 0)])


def no_new_quota(history: History) -> Iterator[Finding]:
    if not (refusal := next((outcome for outcome in history.outcomes if outcome.refused), None)):
        return
    later = [o for o in history.outcomes if o.call > refusal.call and o.admitted]
    for number, outcome in enumerate(later, 1):
        ask = outcome.ask
        assert isinstance(ask, Visit)
        earned = (outcome.ended - history.outcomes[0].started) / ask.rate.interval
        if number > round(earned):
            trick = f"moving to {ask.address}, in the same /64"
            if ask.forged:
                trick = f"sending X-Forwarded-For: {ask.forged}"
            yield Finding(
                f"a client with nothing left is admitted by {trick}, where it must be refused",
                outcome,
            )


ADDRESS = Promise(None, (Search(address_scenarios, [no_new_quota]),))
