"""`spelling`: all spellings of one account's e-mail address share one count."""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import Self

from ratetraps.promises import basics
from ratetraps.promises.common import COMMON_RULES, COMMON_WORKLOAD, RACE_EXAMPLES
from ratetraps.search.crowd import InEveryOrder
from ratetraps.search.events import Note, Send
from ratetraps.search.promise import Promise
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import Scenarios, Traffic, drain, spend_all_but
from ratetraps.subject.driver import PendingRequest, ServerDriver
from ratetraps.subject.rate import HOUR, Rate

FIVE_GUESSES = Rate(5, HOUR)
_BOLD_A = "\N{MATHEMATICAL BOLD CAPITAL A}"  # it has no lower case, so NFKC must come first

# The login of the lesson takes each of these for the same address.
SPELLINGS: dict[str, Callable[[str], str]] = {
    "in its usual form": lambda address: address,
    "with a capital": str.capitalize,
    "with spaces around it": lambda address: f" {address}  ",
    "in capitals": str.upper,
    "with a capital in the domain": lambda address: address.replace("@e", "@E"),
    "with a tab and a line break": lambda address: f"\t{address}\r\n",
    "with a no-break space": lambda address: f"{address}\N{NO-BREAK SPACE}",
    "with a wide @": lambda address: address.replace("@", "\N{FULLWIDTH COMMERCIAL AT}"),
    "with a bold capital": lambda address: address.replace("a", _BOLD_A),
    "after 300 spaces": lambda address: " " * 300 + address,  # longer than any address may be
    "with its accents apart": lambda address: unicodedata.normalize("NFD", address),
}
# Each pair is two accounts, which a key that is cleaned up too much would merge.
OTHER_ACCOUNTS = [
    ("ana", "ana+shop"),
    ("a.na", "an.a"),
    ("a nn", "ann"),
    ("zoe", "zoë"),
    ("strasse", "straße"),
    ("ben@example.org", "ben@example.net"),
    ("名前", "名字"),
    ("x" * 200 + "1", "x" * 200 + "2"),
]


@dataclass(frozen=True)
class Login(Request):
    spelling: str = "in its usual form"

    @property
    def typed(self) -> str:
        address = self.user if "@" in self.user else f"{self.user}@example.com"
        return SPELLINGS[self.spelling](address)

    @property
    def settings(self) -> str:
        return f"{super().settings}, and the e-mail address is typed {self.spelling}"

    def varied(self, random: Random) -> Self:
        return replace(self, spelling=random.choice([*SPELLINGS]))

    def start(self, driver: ServerDriver) -> PendingRequest:
        return driver.request(self.who, "allow", self.typed, *self.rate)


def another_spelling(traffic: Traffic) -> Scenarios:
    """All the guesses are spent, and then the address is typed in another way."""
    for user in ("ana", "zoë"):
        stored = Login(user, FIVE_GUESSES)
        for spelling in list(SPELLINGS)[1:]:
            yield Scenario([spend_all_but(stored, 0), Send(replace(stored, spelling=spelling))])


def another_account(traffic: Traffic) -> Scenarios:
    """One account's guesses must not lock out another."""
    for pair in OTHER_ACCOUNTS:
        first, second = (Login(user, FIVE_GUESSES) for user in pair)
        note = Note(f"{first.who} and {second.who} are different accounts")
        yield Scenario([note, drain(first), drain(second)])


def two_spellings_at_once(traffic: Traffic) -> Scenarios:
    """Both ask for the last guess. A lock must belong to the account, as the count does."""
    stored = Login(rate=FIVE_GUESSES)
    both = InEveryOrder([stored, replace(stored, spelling="with a wide @", server=1)])
    yield Scenario([spend_all_but(stored, 1), both])


PROMISE = Promise(
    title="One account, one count",
    goal="All spellings of an e-mail address that sign in to the same account must share one "
    "count. The exercise file has the function that the login uses to find the account. Different "
    "accounts must not share a count.",
    rules=COMMON_RULES,
    quick_examples=[another_spelling, another_account],
    examples=[
        basics.new_and_rested_users,
        *RACE_EXAMPLES,
        two_spellings_at_once,
        basics.a_burst_after_light_use,
    ],
    workload=replace(COMMON_WORKLOAD, request=Login()),
)
