from collections.abc import Iterator

from ratetraps.lab import Lab
from ratetraps.promises import PROMISES, Adapter, Broken, Rate, Subject

NO_LIMIT = 1000
# When each burst comes, in sixtieths of a period, and from whom.
# No pause earns a whole number of tokens.
BURSTS = [(0, "ana", 7), (0, "ben", 3), (23, "ana", 5), (89, "ana", 7)]
TRAFFIC = [(time, user) for time, user, requests in BURSTS for _ in range(requests)]


def promise(lab: Lab, impl: Subject) -> str:
    """The dark limit changes no outcome, and warns of exactly those admitted requests that
    enforcing it would refuse."""
    for part in lab.each([_compare, PROMISES["basics"], _race]):
        part(lab, _with_dark(impl, NO_LIMIT))
    return "the same outcomes, and an exact log, under 4 dark limits"


def _with_dark(impl: Subject, limit: int) -> Subject:
    return impl.through(Adapter(arguments=lambda user, rate: (user, *rate, limit)))


def _compare(lab: Lab, impl: Subject) -> None:
    """What is due depends on the algorithm, so the answer itself is asked to enforce each limit."""
    for dark, period in lab.each([(2, 60), (1, 3600), (4, 60), (6, 60)]):
        rate = Rate(4, period)
        due = [admitted for admitted, _ in _run(lab, impl, rate, TRAFFIC)]
        let_in = [request for request, admitted in zip(TRAFFIC, due, strict=True) if admitted]
        enforced = iter([admitted for admitted, _ in _run(lab, impl, Rate(dark, period), let_in)])

        results = _run(lab, _with_dark(impl, dark), rate, TRAFFIC)
        for (_, user), usual, (admitted, warnings) in zip(TRAFFIC, due, results, strict=True):
            if admitted != usual:
                does = "admitted" if admitted else "refused"
                raise Broken(f"at {rate}, {user} is {does} only because of a dark limit of {dark}")
            blocked = admitted and not next(enforced)
            if blocked and (len(warnings) != 1 or user not in warnings[0]):
                raise Broken(
                    f"a limit of {dark} would refuse this, so one warning must name {user}, "
                    f"but the warnings are {warnings}"
                )
            if warnings and not blocked:
                raise Broken(f"a warning, though enforcing a limit of {dark} would change nothing")


def _race(lab: Lab, impl: Subject) -> None:
    """Two servers ask at once for the last token, of the real limit and then of the dark one."""
    for limit, dark, due in lab.each([(2, NO_LIMIT, (1, 0)), (4, 2, (2, 1))]):
        for order in lab.every_order():
            a, b = _with_dark(impl, dark).servers(2, Rate(limit, 3600))
            a.spend("ana", 1)
            requests = [a.start("ana"), b.start("ana")]
            order.run()
            admitted = sum(request.admitted for request in requests)
            warned = len(a.server.warnings + b.server.warnings)
            if (admitted, warned) != due:
                raise Broken(
                    f"of 2 requests at once, {admitted} admitted and {warned} warned of, "
                    f"where {due[0]} and {due[1]} are due"
                )


def _run(
    lab: Lab, impl: Subject, rate: Rate, traffic: list[tuple[int, str]]
) -> Iterator[tuple[bool, list[str]]]:
    """Two servers take turns in a fresh scene. Gives each request's outcome and warnings."""
    lab.reset()
    servers = impl.servers(2, rate)
    for number, (time, user) in enumerate(traffic):
        a = servers[number % 2]
        lab.wait_until(time * rate.period / 60)
        a.server.warnings.clear()
        yield a.ask(user), a.server.warnings
