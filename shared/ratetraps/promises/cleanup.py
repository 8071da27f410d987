"""Promises about what stays behind in Redis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

from ratetraps.lab import Key, Lab, Unanswered
from ratetraps.lab.trace import clock_face, words
from ratetraps.promises.broken import Broken, count
from ratetraps.promises.driver import Request, ServerDriver
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Ask,
    Crash,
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
from ratetraps.promises.search.events import Look
from ratetraps.promises.search.traffic import ODD_NAMES, burst, drain, to_edge, to_expiry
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
    problem = _report(lab, left[0])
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
            yield _then_rest(traffic, ask, [*approach, Crash(ask, (turns + number) % 3 + 1)])
        events = [*traffic.mixed(ask, 10), Crash(ask, 1), *traffic.mixed(ask, 10), Crash(ask, 2)]
        yield _then_rest(traffic, ask, events, drain(ask))

    # A server that joins late in a window cannot tell from its own requests when that ends.
    ask = traffic.ask(TEN_A_MINUTE)
    late, period = replace(ask, server=1), ask.rate.period
    joins = [Requests(ask), Pause(0.85 * period), Requests(late), Pause(0.25 * period)]
    for turns in (1, 2):
        yield _then_rest(traffic, ask, [*joins, Crash(late, turns)])

    ask = traffic.ask(Rate(3, 60))
    for dies_after in (0, 1, None):
        flood = _FloodToAnAccident(ask, 120, dies_after)
        yield replace(_then_rest(traffic, ask, [drain(ask), flood]), long=True)


def expiry(lab: Lab, impl: Subject) -> str:
    """An idle user's keys are gone within a few periods, after one request or many."""
    for rate in lab.each(impl.rates(TEN_A_MINUTE, Rate(1, 10))):
        without_ana = _after_idling(lab, impl.server(rate))
        for bursts in lab.each([[1], [rate.limit + 2], [rate.limit + 2, 2, 1]]):
            a = impl.server(rate)
            for period, requests in enumerate(bursts):
                lab.wait_until(period * rate.period)
                a.burst("ana", requests)
            left = _after_idling(lab, a)
            if _entries(left) > _entries(without_ana):
                problem = _report(lab, _likeliest(left))
                raise Broken(f"{problem}, where ana's data must be gone by {clock_face(lab.now)}")
    return "an idle user's data is removed"


def _after_idling(lab: Lab, a: ServerDriver) -> list[Key]:
    """Ben stays active: a key that all users share must not keep ana's part alive."""
    began, requests = lab.now, int(a.rate.few_periods / a.rate.period / 0.9) + 1
    lab.trace.note("ana leaves, and ben asks now and then")
    with lab.trace.folded():
        for request in range(1, requests + 1):
            lab.wait_until(began + a.rate.few_periods * request / requests)
            a.ask("ben")
    return lab.stored()


def expiry_scenarios(traffic: Traffic) -> Iterator[Scenario]:
    """What a user did last decides which TTL is left behind, so each scenario ends differently."""
    for ask in traffic.asks(Rate(3, 1), Rate(2, HOUR), Rate(12, 2 * WEEK), Rate(30, 20)):
        rate = ask.rate
        yield _then_rest(traffic, ask, [Requests(ask)])
        yield _then_rest(traffic, ask, [burst(ask, rate.limit)])
        yield _then_rest(traffic, ask, [burst(ask, rate.limit + 30)])
        for pause in [to_edge(rate, before=False), to_expiry(rate, before=True)]:
            yield _then_rest(traffic, ask, [Requests(ask), pause, Requests(ask)])
    for ask in traffic.asks(Rate(5000, 60), Rate(900, 1), Rate(4000, DAY)):
        yield _then_rest(traffic, ask, [burst(ask, 2)])
    for ask in traffic.asks(Rate(1, 2), Rate(4, 60), Rate(5, DAY)):
        yield _then_rest(traffic, ask, traffic.mixed(ask, 40))
    odd = [traffic.ask(TEN_A_MINUTE, name) for _, name in ODD_NAMES if name != "ben"]
    yield _then_rest(traffic, odd[0], [Requests(ask) for ask in odd])

    # A request that meets conflicts may write in another way.
    ask = traffic.ask(Rate(20, 60))
    crowd = [replace(ask, server=min(number, 1)) for number in range(12)]
    for order in ("in lockstep", "one loses every conflict"):
        yield _then_rest(traffic, ask, [Requests(ask, 2, servers=2), Crowd(crowd, order)])

    # More may be kept of a user who floods, or who has stayed for a long time.
    ask = traffic.ask(Rate(3, HOUR))
    for requests in (Requests(ask, 1050), Requests(ask, 300, 0.95 * ask.rate.period)):
        yield replace(_then_rest(traffic, ask, [requests]), long=True)


def _then_rest(traffic: Traffic, ask: Ask, events: list[Event], *last: Event) -> Scenario:
    """Look at Redis before and after the events, each time when only ben has asked lately. He has
    the same data both times, and a key that all users share gets its chance to be trimmed."""
    ben = Requests(traffic.ask(ask.rate, "ben"))
    return Scenario(events, [ben, Look()], [Pause(ask.rate.few_periods), ben, Look(), *last])


def nothing_is_left(history: History) -> Iterator[Finding]:
    before, after = history.looks
    if _entries(after) > _entries(before):
        known = {key.name for key in before}
        key = _likeliest([key for key in after if key.name not in known] or after)
        life = "has no TTL" if key.deadline is None else "is still there"
        yield Finding(
            f"{words([key.name])} {life}, where a user's data must be gone after five idle "
            "periods and a minute"
        )


def _likeliest(keys: list[Key]) -> Key:
    """Which key to name in a message. The verdict does not depend on this."""
    return max(
        keys, key=lambda key: (b"ana" in b" ".join([key.name, *key.content]), not key.deadline)
    )


def _entries(keys: list[Key]) -> int:
    return sum(1 + len(key.content) for key in keys)


def _report(lab: Lab, key: Key) -> str:
    name = words([key.name])
    lab.trace.note(f"{name} is still there")
    if key.deadline is None:
        return f"{name} has no TTL"
    return f"{name} lives until {clock_face(lab.expiry(key))}"


_CRASH_RULES = [nothing_is_left, rules.a_whole_quota]
CRASH = Promise(
    crash, (Search(crash_scenarios, _CRASH_RULES, control=True, if_unanswered="broken"),)
)
EXPIRY = Promise(expiry, (Search(expiry_scenarios, [nothing_is_left]),))
