"""Generated scenarios for `apart`.

The names come in families, each of which some way of building a key would confuse. Every pair of a
rule and a user may make one request, so if any two of them share a count, the later one is refused.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from string import punctuation

from ratetraps.promises import Rate, Request, ServerDriver
from ratetraps.promises.essentials import WINDOW_RULES, essentials
from ratetraps.promises.rate import DAY, WEEK
from ratetraps.promises.search import Ask, Crowd, Quota, Requests, Scenario, Search, Traffic
from ratetraps.promises.search.traffic import ODD_NAMES, drain, rest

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


def shown(name: str) -> str:
    return repr(name if len(name) < 40 else f"{name[:10]}...{name[-10:]}")


@dataclass(frozen=True)
class UnderRule(Ask):
    rule: str = "search"

    @cached_property
    def who(self) -> str:
        return f"{shown(self.user)} under rule {shown(self.rule)}"

    @property
    def quotas(self) -> list[Quota]:
        # Long names are shown cut short, and are still different owners.
        whole = f"{self.user!r} under rule {self.rule!r}"
        return [Quota(whole, self.rate)]

    def start(self, driver: ServerDriver) -> Request:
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


def names(traffic: Traffic) -> Iterator[Scenario]:
    yield Scenario([*map(Requests, both_ways(confusable()))])

    # An awkward name is counted too, and in the same place by another server.
    awkward = ["", "a:b", "a|b", "a b", "a\0b", "a\nb", "{}", "}", "%s", "'\"\\", "[*", "é😀", LONG]
    awkward += ["__proto__", "constructor"]
    asks = both_ways([("", ""), *beside_x(awkward)])
    yield Scenario([*map(Requests, asks + [replace(ask, server=1) for ask in reversed(asks)])])


def rules_of_one_user(traffic: Traffic) -> Iterator[Scenario]:
    # One rule's expiry is not another's, whichever came first.
    slow, fast = UnderRule(rate=Rate(3, WEEK), rule="export"), UnderRule(rate=Rate(3, 2))
    for first, second in [(slow, fast), (fast, slow)]:
        yield Scenario([drain(first), drain(second), *[rest(fast), drain(fast), drain(slow)] * 2])
    # Another rule's traffic does not keep a count alive.
    login = replace(fast, rule="login")
    yield Scenario([drain(login), Requests(fast, 8, 0.9), drain(login)])

    asks = [
        UnderRule(user, Rate(limit, DAY), number % 2, rule)
        for number in range(4)
        for user in ("ana", "ben")
        for rule, limit in [("search", 3), ("login", 3), ("export", 1)]
    ]
    yield Scenario([Crowd(asks), *map(Requests, asks[:6])])


SEARCHES = [
    Search(names, WINDOW_RULES, if_unanswered="broken"),
    Search(rules_of_one_user, WINDOW_RULES, if_unanswered="broken"),
    *essentials(UnderRule()),
]
