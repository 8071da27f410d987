"""`expiry`: the promise that an idle user leaves nothing behind in Redis."""

from collections.abc import Iterator
from dataclasses import replace

from ratetraps.lab import Key, Lab
from ratetraps.lab.trace import clock_face, words
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver
from ratetraps.promises.promise import Promise
from ratetraps.promises.rate import DAY, HOUR, TEN_A_MINUTE, WEEK, Rate
from ratetraps.promises.search import (
    Ask,
    Crowd,
    Event,
    Finding,
    History,
    Pause,
    Requests,
    Scenario,
    Search,
    Traffic,
)
from ratetraps.promises.search.events import Look
from ratetraps.promises.search.traffic import ODD_NAMES, burst, to_edge, to_expiry
from ratetraps.promises.subject import Subject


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
                problem = report_key(lab, _likeliest(left))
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
        yield then_rest(traffic, ask, [Requests(ask)])
        yield then_rest(traffic, ask, [burst(ask, rate.limit)])
        yield then_rest(traffic, ask, [burst(ask, rate.limit + 30)])
        for pause in [to_edge(rate, before=False), to_expiry(rate, before=True)]:
            yield then_rest(traffic, ask, [Requests(ask), pause, Requests(ask)])
    for ask in traffic.asks(Rate(5000, 60), Rate(900, 1), Rate(4000, DAY)):
        yield then_rest(traffic, ask, [burst(ask, 2)])
    ask = traffic.ask(Rate(80, 1))  # a TTL that counts a whole second for each token is too long
    yield then_rest(traffic, ask, [Requests(ask, ask.rate.limit)])
    for ask in traffic.asks(Rate(1, 2), Rate(4, 60), Rate(5, DAY)):
        yield then_rest(traffic, ask, traffic.mixed(ask, 40))
    odd = [traffic.ask(TEN_A_MINUTE, name) for _, name in ODD_NAMES if name != "ben"]
    yield then_rest(traffic, odd[0], [Requests(ask) for ask in odd])

    # A request that meets conflicts may write in another way.
    ask = traffic.ask(Rate(20, 60))
    crowd = [replace(ask, server=min(number, 1)) for number in range(12)]
    for order in ("in lockstep", "one loses every conflict"):
        yield then_rest(traffic, ask, [Requests(ask, 2, servers=2), Crowd(crowd, order)])

    # More may be kept of a user who floods, or who has stayed for a long time.
    ask = traffic.ask(Rate(3, HOUR))
    for requests in (Requests(ask, 1050), Requests(ask, 300, 0.95 * ask.rate.period)):
        yield replace(then_rest(traffic, ask, [requests]), extra=True)


def then_rest(traffic: Traffic, ask: Ask, events: list[Event], *last: Event) -> Scenario:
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


def report_key(lab: Lab, key: Key) -> str:
    name = words([key.name])
    lab.trace.note(f"{name} is still there")
    if key.deadline is None:
        return f"{name} has no TTL"
    return f"{name} lives until {clock_face(lab.expiry(key))}"


EXPIRY = Promise(expiry, (Search(expiry_scenarios, [nothing_is_left]),))
