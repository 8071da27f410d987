"""`apart`: each pair of a rule and a user has a count of its own.

The names come in families, each of which some way of building a key would confuse. Every pair may
make one request, so if any two of them share a count, the later one is refused.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from string import punctuation
from typing import Self

from ratetraps.promises import expiry, steady
from ratetraps.promises.common import (
    COMMON_EXAMPLES,
    COMMON_RULES,
    COMMON_WORKLOAD,
    with_two_periods,
)
from ratetraps.search.events import Send
from ratetraps.search.promise import Promise
from ratetraps.search.request import Quota, Request
from ratetraps.search.runner import Runner
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import ODD_NAMES, Scenarios, Traffic
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import DAY, WEEK, Rate

Names = tuple[str, str]  # a rule and a user
ONCE = Rate(1, DAY)
COMMON = [*":|/.-_,;# \0"]
SEPARATORS = [
    "",
    *(chr(code) for code in range(128) if not chr(code).isalnum()),
    *(character * 2 for character in f"{punctuation}\0"),
    *[":::", "|||", ":|:", "|:|", " | ", "->", "<>", "<|>", "\r\n", "}:", ":{", "}{", "}:{"],
    *['","', '", "', "', '", ", ", ":user:", ":u:", ":rule:", ":user=", "|user=", "&user="],
    *[f":{ONCE.period}:", f":{ONCE.limit}:{ONCE.period}:", *"§¦·•→␟\u2028\u200b\ue000\ufffd\uffff"],
]
LONG = "x" * 1500
# Each row has three pairs of users. Under the rule "x", written as in the comment, their hashes
# agree in the first 32 bits: by MD5, by SHA-1 and by SHA-256.
SHORT_HASH_COLLISIONS = [
    *[25302, 82945, 35097, 40686, 69235, 95303],  # the user alone
    *[71568, 93129, 17909, 131070, 35203, 104233],  # ["x", "7"]
    *[18150, 83962, 44010, 66847, 34287, 81475],  # ["x","7"]
    *[19815, 35377, 14000, 58258, 54458, 78081],  # ('x', '7')
    *[12376, 58040, 39437, 51391, 34168, 57666],  # 1:x:7
    *[6123, 142721, 141151, 143636, 43340, 112580],  # 1:x7
]


def _shortened(name: str) -> str:
    return repr(name if len(name) < 40 else f"{name[:10]}...{name[-10:]}")


@dataclass(frozen=True)
class UnderRule(Request):
    rule: str = "search"

    @property
    def who(self) -> str:
        return f"{_shortened(self.user)} under rule {_shortened(self.rule)}"

    @property
    def quotas(self) -> list[Quota]:
        # Long names are shown cut short, and are still different owners.
        whole = f"{self.user!r} under rule {self.rule!r}"
        return [Quota(whole, self.rate)]

    def varied(self, random: Random) -> Self:
        return replace(self, rule=random.choice(["search", "search", "login"]))

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.who, "allow", self.rule, self.user, *self.rate)


def beside_x(names: Iterable[str]) -> list[Names]:
    return [(name, "x") for name in names]


def confusable() -> Iterator[Names]:
    # A separator that moves from one name to the other, or is replaced, doubled or dropped.
    yield from beside_x(f"x{s}x" for s in SEPARATORS)
    yield from beside_x(name for s in COMMON for name in (f"x{s}", f"{s}x"))

    # An escape character that is not escaped itself, or is escaped too late.
    for s, escape in [*product(COMMON, "\\"), *product(":|", "%^~!/_")]:
        yield from [(f"x{escape}", f"x{s}x"), *beside_x([f"x{s}x{escape}", f"x{escape}{s}x"])]
    # A name that looks like another one, encoded, and codes that run into the next character.
    codes = ["%3A", "%3a", "%253A", "%7C", "%2F", "%20", "%7B", "%7D", "%00", "%C3%A9", "&#58;"]
    codes += ["\\x3a", "\\u003a", "\\u00e9", "\\xe9", "\\0", "\\n", "\\c", "_3A", "é"]
    yield from beside_x(f"x{code}x" for code in [*codes, "\x010", "\x01\x01", ":a", "\u03aa"])

    # A length that runs into the name after it.
    yield from [("1", "1" * 11), ("1", "1" * 12), ("1", "x" * 10 + ":y"), (":" + "x" * 10, "y")]
    # A length that outgrows its two digits, three digits or one byte.
    lengths = [(100, 1), (10, 92), (1000, 1), (100, 902), (1, 257)]
    yield from [("0" * a, "0" * b) for a, b in lengths]
    # A long name, and the hashes that might stand in for it.
    hashes = [hashlib.new(name, LONG.encode()).hexdigest() for name in ("md5", "sha1", "sha256")]
    yield from beside_x([LONG, *hashes, *(text[:size] for text in hashes for size in (16, 32))])
    # What might stand in for an empty name.
    yield from beside_x(["", " ", "-", "_", "default", "anonymous", "None", "null", "undefined"])

    # Names that are equal once folded, normalised, trimmed, cut short or weakly hashed.
    yield from beside_x(name for pair in ODD_NAMES for name in pair)
    yield from beside_x(["zoe\u0301", "zoe", "zo", "zo?", "ana\n", "\uff41na", "ß", "ss", "7.0"])
    yield from beside_x(["😀", "😁", "a", "š", "*", "???"])
    yield from beside_x(LONG.join(digits) for digits in ["111", "211", "121", "112"])
    yield from beside_x(["plumless", "buckeroo", "Aa", "BB", "Ab", "BA", "abba", "baab"])
    yield from beside_x(map(str, SHORT_HASH_COLLISIONS))


def both_ways(pairs: Iterable[Names]) -> list[UnderRule]:
    """A key may have either name first, so each pair is also tried with the two swapped."""
    distinct = dict.fromkeys(names for pair in pairs for names in (pair, pair[::-1]))
    return [UnderRule(user, ONCE, rule=rule) for rule, user in distinct]


def two_rules(traffic: Traffic) -> Scenarios:
    """One user under two rules with the same rate, and a colon that moves between the names."""
    for pairs in [[("search", "ana"), ("login", "ana")], [("api:v2", "ana"), ("api", "v2:ana")]]:
        first, second = (UnderRule(user, Rate(5, 60), rule=rule) for rule, user in pairs)
        yield Scenario([Send(first, 5, shown=1), Send(second), Send(first)])


def confusable_names(traffic: Traffic) -> Scenarios:
    """No two share a count. And an awkward name is counted, in the same place by another server."""
    yield Scenario([*map(Send, both_ways(confusable()))])
    awkward = ["", "a:b", "a|b", "a b", "a\0b", "a\nb", "{}", "}", "%s", "'\"\\", "[*", "é😀", LONG]
    requests = both_ways([("", ""), *beside_x([*awkward, "__proto__", "constructor"])])
    yield Scenario([*map(Send, requests + [request.on(1) for request in reversed(requests)])])


def imitations(traffic: Traffic) -> Scenarios:
    """No list has every separator. So see what the limiter stores around the names, and try names
    with that text in them. What is stored only suggests names: the verdict is from the answers."""
    stored = _stored_after(traffic, ("jjj", "qqq"))
    pairs = [("x", "x")]
    pairs += beside_x(f"x{separator}x" for separator in _between("jjj|qqq", stored))
    # A second key or field may be the first one with an ending.
    endings = {re.split("jjj|qqq", text)[-1] for text in stored if re.search("jjj|qqq", text)}
    pairs += beside_x(f"x{ending}" for ending in sorted(endings))
    for special in ":|/ {}":
        stored = _stored_after(traffic, (f"jjj{special}qqq", "x"), ("x", f"jjj{special}qqq"))
        pairs += beside_x(f"x{text}x" for text in [special, *_between("jjj|qqq", stored)])
    requests = [*map(Send, both_ways(pairs))]
    yield Scenario(requests * 2)
    yield Scenario(requests[::-1] * 2)  # the name that imitates a key may come before that key


def _stored_after(traffic: Traffic, *pairs: Names) -> list[str]:
    requests = [UnderRule(user, ONCE, rule=rule) for rule, user in pairs]
    # The second request is refused, which may store something else.
    Scenario([Send(request, 2) for request in requests]).run(Runner(traffic.subject))
    keys = traffic.subject.lab.stored()
    return [text.decode(errors="replace") for key in keys for text in (key.name, *key.content)]


def _between(marks: str, texts: list[str]) -> list[str]:
    return sorted({part for text in texts for part in re.split(marks, text)[1:-1]})


def rules_of_one_user(traffic: Traffic) -> Scenarios:
    """One rule's TTL must not end another rule's count, or make it last longer."""
    return with_two_periods(
        slow=UnderRule(rate=Rate(3, WEEK), rule="export"), fast=UnderRule(rate=Rate(3, 2))
    )


PROMISE = Promise(
    title="Separate counts for each rule",
    goal="Each pair of a rule and a user has its own count. The names may be any text: empty, "
    "very long, or with any separator in it. Two rules may have the same limit and "
    "period. An idle user's data must be gone after five periods and a minute.",
    rules=[*COMMON_RULES, expiry.nothing_is_left],
    quick_examples=[two_rules],
    examples=[
        imitations,
        confusable_names,
        rules_of_one_user,
        *COMMON_EXAMPLES,
        steady.an_even_pace,
        expiry.one_request_or_many,
    ],
    workload=replace(COMMON_WORKLOAD, request=UnderRule()),
)
