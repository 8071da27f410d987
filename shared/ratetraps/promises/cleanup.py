"""Promises about what stays behind in Redis."""

from itertools import product
from typing import NamedTuple

from ratetraps.lab import Key, Lab, Unanswered
from ratetraps.lab.trace import clock_face, words
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver
from ratetraps.promises.rate import TEN_A_MINUTE, Rate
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
    return f"no key outlives a crash or an expiry, at {points} points"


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


def expiry(lab: Lab, impl: Subject) -> str:
    """An idle user's keys are gone within a few periods, after one request or many."""
    for rate in lab.each(impl.rates(TEN_A_MINUTE, Rate(1, 10), Rate(3, 3600))):
        without_ana = _after_idling(lab, impl.server(rate))
        for bursts in lab.each([[1], [rate.limit + 2], [rate.limit + 2, 2, 1]]):
            a = impl.server(rate)
            for period, requests in enumerate(bursts):
                lab.wait_until(period * rate.period)
                a.burst("ana", requests)
            left = _after_idling(lab, a)
            if _entries(left) > _entries(without_ana):
                likeliest = max(left, key=lambda key: b"ana" in b" ".join([key.name, *key.content]))
                raise Broken(f"{_report(lab, likeliest)}, though ana has left")
    return "nothing is left after 5 idle periods and a minute"


def _after_idling(lab: Lab, a: ServerDriver) -> list[Key]:
    """Ben stays active: a key that all users share must not keep ana's part alive."""
    began, requests = lab.now, int(a.rate.few_periods / a.rate.period / 0.9) + 1
    lab.trace.note("ana leaves, and ben asks now and then")
    with lab.trace.folded():
        for request in range(1, requests + 1):
            lab.wait_until(began + a.rate.few_periods * request / requests)
            a.ask("ben")
    return lab.stored()


def _entries(keys: list[Key]) -> int:
    return sum(1 + len(key.content) for key in keys)


def _report(lab: Lab, key: Key) -> str:
    name = words([key.name])
    lab.trace.note(f"{name} is still there")
    if key.deadline is None:
        return f"{name} has no TTL"
    return f"{name} lives until {clock_face(lab.expiry(key))}"
