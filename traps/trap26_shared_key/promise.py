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


def _last_request(lab: Lab, impl: Subject) -> None:
    for order in lab.every_order():
        a, b = impl.servers(2, RATE)
        a.spend("ana", RATE.limit - 1)
        requests = [a.start("ana"), b.start("ana")]
        order.run()
        if (admitted := sum(request.admitted for request in requests)) != 1:
            raise Broken(f"{admitted} of 2 requests admitted, with room for 1")


def _imitations(lab: Lab, impl: Subject) -> None:
    """No list has every separator. So see what the limiter stores between the two names, and in
    place of a special character, and try names with that text in them. What is stored only suggests
    the names: the verdict is whether a first request is admitted."""
    a, pairs = impl.server(ONCE), list[tuple[Names, Names]]()
    for text in _stored_between(a, "jjj", "qqq", ("jjj", "qqq")):
        pairs.append(((f"x{text}x", "x"), ("x", f"x{text}x")))
    for number, special in enumerate(":|/ {}"):
        left, right = f"j{number}j", f"q{number}q"
        name = left + special + right
        for text in _stored_between(a, left, right, (name, "x"), ("x", name)):
            if text != special:
                real, imitation = f"x{special}x", f"x{text}x"
                pairs += [((real, "x"), (imitation, "x")), (("x", real), ("x", imitation))]
    for first, second in lab.each(pairs):
        _expect_apart(impl.server(ONCE), first, second)


def _stored_between(a: ServerDriver, left: str, right: str, *requests: Names) -> list[str]:
    for rule, user in requests:
        under(a, rule).ask(user)
    texts = [t.decode(errors="replace") for key in a.lab.stored() for t in (key.name, *key.content)]
    between = re.compile(f"(?:{left}|{right})(.*?)(?:{left}|{right})", re.DOTALL)
    return sorted({found for text in texts for found in between.findall(text)})
