import re
from dataclasses import replace

from ratetraps.lab import Lab
from ratetraps.promises import Adapter, Broken, Rate, ServerDriver, Subject
from ratetraps.promises.basics import basics
from ratetraps.promises.rate import HOUR

Names = tuple[str, str]  # a rule and a user
RATE, ONCE = Rate(5, 60), Rate(1, HOUR)


def promise(lab: Lab, impl: Subject) -> str:
    """Each pair of a rule and a user has one count of its own, which expires. Both names may be
    any text, of any length or none, and two rules may have the same limit and period."""
    impl = impl.through(Adapter(arguments=lambda user, rate: ("search", user, *rate)))
    for part in lab.each([_two_rules, _last_request, basics, _imitations]):
        part(lab, impl)
    return "rules and users are counted apart"


def under(a: ServerDriver, rule: str) -> ServerDriver:
    return replace(a, adapter=Adapter(arguments=lambda user, rate: (rule, user, *rate)))


def _two_rules(lab: Lab, impl: Subject) -> None:
    pairs = [(("search", "ana"), ("login", "ana")), (("api:v2", "ana"), ("api", "v2:ana"))]
    for first, second in lab.each(pairs):
        _expect_apart(impl.server(RATE), first, second)


def _expect_apart(a: ServerDriver, first: Names, second: Names) -> None:
    a.lab.trace.note(f"rule {first[0]!r} allows {a.rate}")
    under(a, first[0]).burst(first[1], a.rate.limit)
    a.lab.trace.note(f"rule {second[0]!r} allows {a.rate}")
    if not under(a, second[0]).ask(second[1]):
        raise Broken(
            f"the first request of {second[1]!r} under {second[0]!r} is refused, "
            f"after {first[1]!r} has used up {first[0]!r}"
        )
    if under(a, first[0]).ask(first[1]):
        raise Broken(
            f"{first[1]!r} has used up {first[0]!r}, and gets one more after a request of "
            f"{second[1]!r} under {second[0]!r}"
        )


def _last_request(lab: Lab, impl: Subject) -> None:
    for order in lab.every_order():
        a, b = impl.servers(2, RATE)
        a.spend("ana", RATE.limit - 1)
        requests = [a.start("ana"), b.start("ana")]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"{admitted} of 2 requests admitted, with room for 1")


def _imitations(lab: Lab, impl: Subject) -> None:
    """No list has every separator. So see what the limiter stores around the names, and try names
    with that text in them. What is stored only suggests names: the verdict is from the answers."""
    a, pairs = impl.server(ONCE), list[tuple[Names, Names]]()
    stored = _stored_after(a, ("jjj", "qqq"))
    for separator in _between("jjj|qqq", stored):
        pairs.append(((f"x{separator}x", "x"), ("x", f"x{separator}x")))
    # A second key or field may be the first one with an ending.
    endings = {re.split("jjj|qqq", text)[-1] for text in stored if re.search("jjj|qqq", text)}
    for ending in sorted(endings - {""}):
        pairs += [(("x", "x"), ("x", f"x{ending}")), (("x", "x"), (f"x{ending}", "x"))]
    for number, special in enumerate(":|/ {}"):
        name = f"j{number}j{special}q{number}q"
        stored = _stored_after(a, (name, "x"), ("x", name))
        for escaped in _between(f"j{number}j|q{number}q", stored):
            if escaped != special:
                real, imitation = f"x{special}x", f"x{escaped}x"
                pairs += [((real, "x"), (imitation, "x")), (("x", real), ("x", imitation))]
    for first, second in lab.each(pairs):
        _expect_apart(impl.server(ONCE), first, second)


def _stored_after(a: ServerDriver, *requests: Names) -> list[str]:
    for rule, user in requests:
        under(a, rule).ask(user)
    return [t.decode(errors="replace") for key in a.lab.stored() for t in (key.name, *key.content)]


def _between(marks: str, texts: list[str]) -> list[str]:
    return sorted({part for text in texts for part in re.split(marks, text)[1:-1]})
