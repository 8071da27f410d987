"""`restart`: the promise that a script which Redis has forgotten is sent again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from ratetraps.lab import Fault, Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import first_wrong
from ratetraps.promises.outage import RESUME_SECONDS, warm
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, Rate
from ratetraps.promises.search import (
    Crowd,
    Event,
    Requests,
    Runner,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import ForgetScripts, ScriptsLost
from ratetraps.promises.search.traffic import drain
from ratetraps.promises.subject import Subject

_RECOVERY = 13  # requests after a fault


def restart(lab: Lab, impl: Subject) -> str:
    """Counts stay exact, however often and whenever Redis forgets its scripts."""
    rate = impl.rate(Rate(5, HOUR))
    a, b = map(warm, impl.servers(2, rate))
    admitted = a.spend("ana", 1)
    for server, requests in [(a, 1), (b, rate.limit), (a, 1)]:
        lab.forget_scripts()
        before, due = admitted, min(rate.limit, admitted + requests)
        admitted += server.burst("ana", requests)
        if not 0 <= admitted - due <= rate.earned_meanwhile(lab.now):
            raise Broken(
                f"{admitted} admitted where {due} are due, once scripts are forgotten",
                at=first_wrong(server.requests, due - before),
            )
    return "exact when Redis forgets its scripts"


class _Crowd(Crowd):
    """It stays a crowd in the control, so that a plain race is not blamed on the lost scripts."""

    def control(self) -> list[Event]:
        return [self]


@dataclass(frozen=True)
class _FailsInMidRequest(Event):
    """Redis fails after so many turns of a request, and comes back under a minute of traffic. What
    those requests get is the concern of `outage`, so the history leaves them out."""

    turns: int
    fault: Fault

    def run(self, runner: Runner) -> None:
        driver = runner.server(0)
        driver.start("ben")
        driver.advance(self.turns)
        runner.set_fault(self.fault)
        driver.server.finish()
        runner.set_fault(None)
        with runner.lab.trace.folded():
            for number in range(_RECOVERY):
                runner.lab.wait(RESUME_SECONDS / (_RECOVERY - 1))
                driver.start(f"other{number}")
                driver.server.finish()
        driver.sum_up(f"{_RECOVERY} requests of other users, in just over a minute")

    def control(self) -> list[Event]:
        return [replace(self, turns=0)]  # with no script to reload, the request may be shorter


def restart_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ask = traffic.ask(Rate(12, DAY))
    other = replace(ask, server=1)
    many: list[Event] = [ForgetScripts(), Requests(ask)] * 14
    in_mid_request = [ScriptsLost(ask, turns) for turns in (0, 1, 2, 3)]
    yield Scenario([*many, *in_mid_request, drain(ask, 0), *many[:4]])
    for lost in in_mid_request:
        yield Scenario([Requests(ask), lost, drain(ask, 0), lost])
    yield Scenario(
        [Requests(ask, 2, servers=2), ForgetScripts(), _Crowd([ask, other] * 8), drain(ask, 0)]
    )
    # In one process, some may try again while another is still sending the script.
    yield Scenario([drain(ask, 0), ForgetScripts(), _Crowd([ask] * 12, "shuffled")])
    for ask in traffic.asks(Rate(3, 1), Rate(4, 60)):
        events = traffic.mixed(ask, 50, servers=2)
        yield Scenario([e for event in events for e in [ForgetScripts(), event]])

    # A large limit may have a script of its own.
    ask = traffic.ask(Rate(520, DAY))
    yield Scenario([Requests(ask), ForgetScripts(), drain(ask, 0)], extra=True)


def failed_reload_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ask, ben = traffic.ask(Rate(4, DAY)), traffic.ask(Rate(4, DAY), "ben")
    for turns in (1, 2):
        reload = [ForgetScripts(), _FailsInMidRequest(turns, Fault.GONE)]
        yield Scenario([], [Requests(ben), *reload, drain(ask, 0)])


_RESTART = Search(restart_scenarios, rules.COUNTING_RULES, control=True)
_FAILED_RELOAD = replace(_RESTART, scenarios=failed_reload_scenarios, if_unanswered="skip")
RESTART = Promise(restart, (_RESTART, _FAILED_RELOAD))
