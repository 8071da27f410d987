"""`lost-reply`: the promise that a command which may have run is not charged again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from ratetraps.lab import Lab
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.outage import warm
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, Rate
from ratetraps.promises.search import (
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
from ratetraps.promises.search.events import ForgetScripts, Interrupted, ReplyLost
from ratetraps.promises.search.history import by_quota
from ratetraps.promises.search.traffic import drain
from ratetraps.promises.subject import Subject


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
    lost_early = _LostAndOvertaken(ask, 0, Requests(other, min(35, max(0, ask.rate.limit - 2))))
    yield Scenario([Requests(ask), lost_early, wait], ending=[drain(other, 0)])
    # At a fast rate the refill hides one double charge, but not a run of them.
    ask = traffic.ask(Rate(20, 2))
    yield Scenario(
        [Requests(ask), *[ReplyLost(ask, 0, times_out=True)] * 45], ending=[drain(ask, 0)]
    )


def charged_at_most_once(history: History) -> Iterator[Finding]:
    """A request that gave up on its lost reply may be refused: failing closed breaks `outage`. So
    may one that overtakes it, since the lost reply may have been that of a lock."""
    lost = [o for o in history.outcomes if any(step.reply_lost for step in o.steps)]
    findings = [*rules.refusals_follow_requests(history)]
    for quota, outcomes in by_quota(history.outcomes).items():
        for made, outcome in enumerate(outcomes[: quota.rate.limit]):
            if outcome.refused:
                problem = f"{quota.owner} is refused after {made} requests, where {quota.rate}"
                findings.append(Finding(f"{problem} allows {quota.rate.limit}", outcome))
    for detail, at, _ in findings:
        if not at or any(o.started < at.started < o.ended for o in lost):
            continue
        if not any(step.reply_lost for step in at.steps[-1:]):
            yield Finding(f"a request whose reply was lost has counted twice: {detail}", at)


LOST_REPLY = Promise(
    lost_reply, (Search(lost_reply_scenarios, [charged_at_most_once], control=True),)
)
