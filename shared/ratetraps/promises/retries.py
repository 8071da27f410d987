"""Promises about commands that must be sent again, and commands that must not."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ratetraps.lab import Fault, Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import Request, ServerDriver, first_wrong
from ratetraps.promises.outage import RESUME_SECONDS, warm
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, Rate
from ratetraps.promises.search import (
    Crowd,
    Event,
    Finding,
    History,
    Pause,
    Requests,
    Runner,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.events import ForgetScripts, Interrupted, ReplyLost, ScriptsLost
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.scenario import NEW_USER
from ratetraps.promises.search.traffic import drain
from ratetraps.promises.subject import Subject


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
    """Redis fails after so many turns of a request, until that has ended. What the request gets is
    the concern of `outage`."""

    turns: int
    fault: Fault

    def run(self, runner: Runner) -> None:
        driver = runner.server(0)
        driver.start("ben")
        driver.advance(self.turns)
        runner.set_fault(self.fault)
        driver.server.finish()
        runner.set_fault(None)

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
    for ask in traffic.asks(Rate(3, 1), Rate(4, 60)):
        events = traffic.mixed(ask, 50, servers=2)
        yield Scenario([e for event in events for e in [ForgetScripts(), event]])

    # A large limit may have a script of its own.
    ask = traffic.ask(Rate(520, DAY))
    yield Scenario([Requests(ask), ForgetScripts(), drain(ask, 0)], long=True)


def failed_reload_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ask, others = traffic.ask(Rate(4, DAY)), traffic.ask(Rate(4, DAY), NEW_USER)
    recovery = Requests(others, 13, RESUME_SECONDS / 12)
    for turns in (1, 2):
        reload = [ForgetScripts(), _FailsInMidRequest(turns, Fault.GONE)]
        yield Scenario([], [Requests(others), *reload, recovery, drain(ask, 0)])


def lost_reply(lab: Lab, impl: Subject) -> str:
    """A request whose reply was lost is charged at most once."""
    rate = impl.rate(Rate(5, HOUR))
    for spent in lab.each([0, 1]):
        a = warm(impl.server(rate))
        a.spend("ana", spent)
        for turn, times_out in lab.each(product(range(a.turns("ana")), [False, True])):
            a = warm(impl.server(rate))
            left = rate.limit - a.spend("ana", spent)
            request = a.start("ana")
            a.advance(turn)
            a.lose_reply(times_out=times_out)
            if times_out and spent:  # another request gets in before any resend
                left -= impl.server(rate).spend("ana", 1)
            request.finish()

            lab.wait(_lease(rate))
            # Another server counts, since this one may be leaving Redis alone for a while.
            charged = left - impl.server(rate).drain("ana")
            if charged > 1:
                raise Broken(
                    f"one request was charged {charged} times, where once is allowed",
                    at=request.call.id,
                )
    return "charged at most once for a lost reply"


def _lease(rate: Rate) -> float:
    """Long enough for any lock's lease to end, and too short to earn a token."""
    return min(30, 0.4 * rate.interval)


@dataclass(frozen=True)
class _LostAndOvertaken(Interrupted):
    """The reply is lost, and other requests are answered before any resend."""

    others: Requests

    @property
    def cost(self) -> int:
        return 1 + self.others.cost

    def interrupt(self, runner: Runner, driver: ServerDriver, request: Request) -> None:
        if request.call.next_step:
            driver.server.advance(lose_reply=True)
            runner.lab.trace.note("that reply is lost")
        self.others.run(runner)
        driver.server.drop_silent_connections()

    def control(self) -> list[Event]:
        return [Requests(self.ask), *self.others.control()]


def lost_reply_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    ask = traffic.ask(Rate(8, DAY))
    wait, count = Pause(_lease(ask.rate)), drain(replace(ask, server=1), 0)
    kinds = list(product((0, 1, 2), (False, True)))
    many = [e for turns, late in kinds for e in [ReplyLost(ask, turns, late), wait]]
    yield Scenario([Requests(ask), *many], ending=[count])
    for turns, late in kinds:
        # The resend's reply is lost too, a script has to be reloaded, or it is the last token.
        lost = ReplyLost(ask, turns, late)
        yield Scenario([Requests(ask), replace(lost, losses=2), wait], ending=[count])
        yield Scenario([Requests(ask), ForgetScripts(), lost, wait], ending=[count])
        yield Scenario([Requests(ask, ask.rate.limit - 1), lost])
    # A connection that has been idle may be taken for one that was closed before anything ran.
    for late in (False, True):
        idle = Pause(0.4 * ask.rate.interval)
        yield Scenario([Requests(ask), idle, ReplyLost(ask, 0, late), wait], ending=[count])
    # Only the last few requests may be remembered.
    ask = traffic.ask(Rate(40, DAY))
    other = replace(ask, server=1)
    lost_early = _LostAndOvertaken(ask, 0, Requests(other, min(35, ask.rate.limit * 7 // 8)))
    yield Scenario([Requests(ask), lost_early, wait], ending=[drain(other, 0)])
    # At a fast rate the refill hides one double charge, but not a run of them.
    ask = traffic.ask(Rate(20, 2))
    yield Scenario(
        [Requests(ask), *[ReplyLost(ask, 0, times_out=True)] * 45], ending=[drain(ask, 0)]
    )


def charged_at_most_once(history: History) -> Iterator[Finding]:
    """A request that gave up on its lost reply may be refused: failing closed breaks `outage`."""
    findings = [*rules.refusals_follow_requests(history)]
    for quota, outcomes in by_quota(history.outcomes).items():
        for made, outcome in enumerate(outcomes[: quota.rate.limit]):
            if outcome.refused:
                problem = f"{quota.owner} is refused after {made} requests, where {quota.rate}"
                findings.append(Finding(f"{problem} allows {quota.rate.limit}", outcome))
    for detail, at, _ in findings:
        if at and not any(step.reply_lost for step in at.steps[-1:]):
            yield Finding(f"a request whose reply was lost has counted twice: {detail}", at)


_RESTART = Search(restart_scenarios, rules.COUNTING_RULES, control=True)
_FAILED_RELOAD = replace(_RESTART, scenarios=failed_reload_scenarios, if_unanswered="skip")
RESTART = Promise(restart, (_RESTART, _FAILED_RELOAD))
LOST_REPLY = Promise(
    lost_reply, (Search(lost_reply_scenarios, [charged_at_most_once], control=True),)
)
