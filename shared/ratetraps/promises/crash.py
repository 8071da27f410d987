"""`crash`: the promise that no accident in mid-request leaves a key for ever."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from ratetraps.lab import Lab, Unanswered
from ratetraps.promises.broken import Broken, count
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.expiry import nothing_is_left, report_key, then_rest
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Ask,
    Crash,
    Event,
    Pause,
    Requests,
    Runner,
    Scenario,
    Search,
    Traffic,
    rules,
)
from ratetraps.promises.search.traffic import burst, drain, to_edge, to_expiry
from ratetraps.promises.subject import Subject


class Accident(NamedTuple):
    turn: int  # after so many turns of the request,
    expires: bytes | None  # this key expires,
    death: int | None  # and so many turns later the server dies


def crash(lab: Lab, impl: Subject) -> str:
    """Wherever a server dies or a key expires, no key lives for ever and the user recovers."""
    rate, points = impl.rate(TEN_A_MINUTE), 0
    # What ana has spent, and how many periods ago, before the request that is interrupted.
    for spent, rest in lab.each([(0, 0), (1, 0), (rate.limit - 1, 0), (rate.limit, 0), (1, 1.1)]):
        a, others = _prepare(lab, impl, rate, spent, rest)
        turns = a.turns("ana")
        # A lock is not among these: it cannot expire in the moment for which it is held.
        lasting = [key for key in lab.stored() if key.deadline and key.name not in others]
        deaths = [Accident(turn, None, 0) for turn in range(1, turns + 1)]
        expiries = [
            Accident(turn, key.name, death)
            for turn, key, death in product(range(1, turns), lasting, [None, 1, 2])
        ]
        for accident in lab.each(deaths + expiries):
            a, others = _prepare(lab, impl, rate, spent, rest)
            _suffer(lab, a, accident)
            _expect_recovery(lab, impl.server(rate), others)
            points += 1
    return f"no key outlives a crash, at {points} points"


def _prepare(
    lab: Lab, impl: Subject, rate: Rate, spent: int, rest: float
) -> tuple[ServerDriver, set[bytes]]:
    """Gives a server, and the keys that are not ana's: another user's, or shared by all."""
    a = impl.server(rate)
    with lab.trace.folded():
        a.ask("ben")
    others = {key.name for key in lab.stored()}
    a.spend("ana", spent)
    lab.wait(rest * rate.period)
    return a, others


def _suffer(lab: Lab, a: ServerDriver, accident: Accident) -> None:
    request = a.start("ana")
    a.advance(accident.turn)
    for key in lab.stored():
        if key.name == accident.expires and key.deadline:
            lab.expire(key)
    if accident.death is None:
        request.finish()
    else:
        a.advance(accident.death)
        a.server.kill()


def _expect_recovery(lab: Lab, b: ServerDriver, others: set[bytes]) -> None:
    with lab.trace.folded():
        lab.wait(b.rate.few_periods)
    left = [key for key in lab.stored() if key.name not in others]
    if not left:
        b.expect_quota("ana", b.rate.limit, "a user who rested after the accident")
        return
    problem = report_key(lab, left[0])
    try:
        b.drain("ana")
        lab.wait(b.rate.few_periods)
        locked_out = not b.ask("ana")
    except Unanswered:
        locked_out = True
    raise Broken(f"{problem}, so {'ana is locked out' if locked_out else 'it leaks'}")


@dataclass(frozen=True)
class _FloodToAnAccident(Event):
    """A drained user's requests, until one takes more turns than the first. There a limiter does
    something that it keeps for heavy users, and there the accident comes."""

    ask: Ask
    count: int
    dies_after: int | None  # so many of its extra turns. With None, the keys expire before them

    @property
    def cost(self) -> int:
        return self.count

    def run(self, runner: Runner) -> None:
        lab, driver = runner.lab, runner.server(self.ask.server)
        driver = replace(driver, rate=self.ask.rate)
        usual = driver.turns(self.ask.user)
        for made in range(1, self.count):
            with lab.trace.folded():
                request = driver.start(self.ask.user)
                driver.advance(usual)
            if driver.server.busy:
                driver.sum_up(f"{count(made, 'more request')}, of which the last goes on:")
                self._strike(lab, driver, request)
                return
            request.finish()

    def _strike(self, lab: Lab, driver: ServerDriver, request: Request) -> None:
        if self.dies_after is None:
            for key in lab.stored():
                if key.deadline:
                    lab.expire(key)
            request.finish()
        else:
            driver.advance(self.dies_after)
            driver.server.kill()

    def control(self) -> list[Event]:
        return [Requests(self.ask, self.count)]


def crash_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """Crashes where a request may take another path: at an edge, an expiry or a refusal."""
    for turns, ask in enumerate(traffic.asks(Rate(3, 1), Rate(1, 10), Rate(4, WEEK)), 1):
        rate = ask.rate
        approaches: list[list[Event]] = [
            [Requests(ask), to_edge(rate, before=False)],
            [drain(ask), to_expiry(rate, before=True)],
            [burst(ask, rate.limit), Pause(1.1 * rate.period), Requests(ask)],
            [],
        ]
        # Each approach meets a crash after one, two and three turns, at one rate or another.
        for number, approach in enumerate(approaches):
            yield then_rest(traffic, ask, [*approach, Crash(ask, (turns + number) % 3 + 1)])
        events = [*traffic.mixed(ask, 10), Crash(ask, 1), *traffic.mixed(ask, 10), Crash(ask, 2)]
        yield then_rest(traffic, ask, events, drain(ask))

    # A server that joins late in a window cannot tell from its own requests when that ends.
    ask = traffic.ask(TEN_A_MINUTE)
    late, period = replace(ask, server=1), ask.rate.period
    joins = [Requests(ask), Pause(0.85 * period), Requests(late), Pause(0.25 * period)]
    for turns in (1, 2):
        yield then_rest(traffic, ask, [*joins, Crash(late, turns)])

    ask = traffic.ask(Rate(3, 60))
    for dies_after in (0, 1, None):
        flood = _FloodToAnAccident(ask, 120, dies_after)
        yield replace(then_rest(traffic, ask, [drain(ask), flood]), extra=True)


_RULES = [nothing_is_left, rules.a_whole_quota]
CRASH = Promise(crash, (Search(crash_scenarios, _RULES, control=True, if_unanswered="broken"),))
