"""Promises about how quota comes back over time."""

import math

from ratetraps.lab import Lab
from ratetraps.lab.trace import clock_face
from ratetraps.promises.broken import Broken
from ratetraps.promises.driver import ServerDriver
from ratetraps.promises.rate import TEN_A_MINUTE, Rate
from ratetraps.promises.subject import Subject

# Many faults show only above one token a second, at a limit of 1, or over a long period.
FAST, SINGLE, HOURLY = Rate(15, 10), Rate(1, 10), Rate(10, 3600)


def idle(lab: Lab, impl: Subject) -> str:
    """After a burst drains a new user, no pause earns more than the rate would have, plus one."""
    for rate in lab.each(impl.rates(TEN_A_MINUTE, FAST, HOURLY)):
        impl.server(rate).drain("ana")
        expiries = sorted({lab.expiry(key) for key in lab.stored()})
        pauses = [time + 0.01 for time in expiries if time < rate.period][:3]
        for pause in lab.each(pauses + [part * rate.period for part in (0.15, 0.45, 0.8)]):
            a = impl.server(rate)
            a.drain("ana")
            lab.wait_until(pause)
            admitted, earned = a.drain("ana"), math.floor(lab.now / rate.interval)
            if admitted > earned + 1:
                raise Broken(f"a pause of {pause:.0f} s earned {admitted}, not {earned}, at {rate}")
    return "no pause earns more than the rate"


def steady(lab: Lab, impl: Subject) -> str:
    """Evenly spaced requests at up to 90% of the limit are never refused."""
    # Each rate, the part of it that is used, and for how many periods.
    cases = [(TEN_A_MINUTE, 0.5, 3), (TEN_A_MINUTE, 0.9, 7), (FAST, 0.9, 3), (HOURLY, 0.9, 3)]
    for usual, load, periods in lab.each([*cases, (SINGLE, 0.9, 9)]):
        rate = impl.rate(usual)
        # A whole number in each period, or a sliding counter's estimate would rightly refuse.
        per_period = math.floor(load * rate.limit) or 0.45
        a, gap = impl.server(rate), rate.period / per_period
        times = [(request + 0.5) * gap for request in range(math.ceil(periods * per_period))]
        _expect_admitted(lab, a, times[:2], per_period)
        with lab.trace.folded():
            _expect_admitted(lab, a, times[2:], per_period)
    return "never refused at half or 90% of the limit"


def _expect_admitted(lab: Lab, a: ServerDriver, times: list[float], per_period: float) -> None:
    for time in times:
        lab.wait_until(time)
        if not a.ask("ana"):
            use = f"{per_period:g} of her {a.rate}"
            raise Broken(f"ana is refused at {clock_face(time)}, though she evenly uses {use}")


def share(lab: Lab, impl: Subject) -> str:
    """A user over the limit gets about the limit in the long run, and storage stays flat."""
    cases = [(TEN_A_MINUTE, 1.1), (FAST, 1.1), (HOURLY, 1.1), (TEN_A_MINUTE, 3), (SINGLE, 10)]
    for usual, load in lab.each(cases):
        rate = impl.rate(usual)
        a, sizes, admitted = impl.server(rate), [], []
        a.drain("ana")
        for period in range(6):
            admitted.append(_ask_for_a_period(lab, a, period, load))
            sizes.append(_stored_bytes(lab))

        got = sum(admitted[1:]) / 5  # the first period pays for the burst
        # Below a limit of 10, one request is a large part, and sound algorithms lose that much.
        least = 0.8 * rate.limit if rate.limit >= 10 else max(0.3, 0.8 * rate.limit - 1)
        if not least <= got <= max(1.15 * rate.limit, rate.limit + 0.2):
            raise Broken(f"at {rate}, a user who asks for {load:g} times that gets {got:g}")
        _expect_flat(sizes[1], sizes[-1], "four more periods")
        if load == 3:
            a.spend("ana", 6 * rate.limit)
            _expect_flat(sizes[-1], _stored_bytes(lab), "a flood")
    return "about the limit at 1.1 to 10 times it, in flat storage"


def _ask_for_a_period(lab: Lab, a: ServerDriver, period: int, load: float) -> int:
    per_period, answers = load * a.rate.limit, list[bool]()
    numbers = range(math.ceil(period * per_period), math.ceil((period + 1) * per_period))

    def ask(requests: range) -> None:
        for number in requests:
            lab.wait_until((number + 0.5) * a.rate.period / per_period)
            answers.append(a.ask("ana"))

    shown = 2 if period == 0 else 0
    ask(numbers[:shown])
    with lab.trace.folded():
        ask(numbers[shown:])
    a.sum_up(f"... period {period + 1}: {sum(answers)} of {len(answers)} admitted")
    return sum(answers)


def _stored_bytes(lab: Lab) -> int:
    return sum(key.size for key in lab.stored())


def _expect_flat(before: int, after: int, cause: str) -> None:
    if after > 2 * before + 64:
        raise Broken(f"one user's data grew from {before} to {after} bytes in {cause}")
