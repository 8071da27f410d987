"""The commands for one set of rules and one cost, and the decision that their reply means."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from .layer import Decision
from .rules import Rule
from .scripts import ALL_OR_NOTHING, ONE_RULE, REFUND, hash_tag, pack


class Plan:
    """It serves any user. All but the keys is packed ahead, so a limiter keeps its usual one."""

    def __init__(
        self, rules: Sequence[Rule], cost: int, prefix: bytes, suffix: bytes, charge: bool = True
    ) -> None:
        if not (isinstance(rules, Sequence) and rules and all(isinstance(r, Rule) for r in rules)):
            raise TypeError(f"give one or more rules, such as TokenBucket(100, 60), not {rules!r}")
        if type(cost) is not int or cost < 0:
            raise ValueError(f"cost must be a whole number of at least 0, not {cost!r}")
        self._rules, self._prefix = rules, prefix
        self._suffixes = [rule.key_suffix + suffix for rule in rules]
        if len(set(self._suffixes)) < len(rules):
            raise ValueError(f"the same rule is given twice: {rules!r}")
        self.capacity = min(rule.capacity for rule in rules)
        self.possible = cost <= self.capacity
        self.cost = cost if self.possible else 0  # one that can never fit only looks
        self.charge = charge and self.cost > 0
        self._single = self.charge and len(rules) == 1
        if self._single:
            script, arguments = ONE_RULE[rules[0].algorithm], _digits(rules[0].arguments(cost))
        else:
            script, arguments = ALL_OR_NOTHING, [b"%d" % self.charge]
            for rule in rules:
                arguments += [rule.algorithm.encode(), *_digits(rule.arguments(self.cost)), b""][:4]
        self._head = b"*%d\r\n" % (3 + len(rules) + len(arguments))
        self._head += _bulks([b"EVALSHA", script, b"%d" % len(rules)])
        self._tail = _bulks(arguments)

    def rules_by_key(self, user: str) -> dict[bytes, Rule]:
        start = self._prefix + hash_tag(user)
        return {start + end: rule for end, rule in zip(self._suffixes, self._rules, strict=True)}

    def command(self, user: str) -> tuple[bytes, bytes]:
        """One of the user's keys, which picks the node, and the command."""
        if self._single:
            key = self._prefix + hash_tag(user) + self._suffixes[0]
            return key, b"%b$%d\r\n%b\r\n%b" % (self._head, len(key), key, self._tail)
        keys = list(self.rules_by_key(user))
        return keys[0], self._head + _bulks(keys) + self._tail

    def refund_command(self, user: str) -> tuple[bytes, bytes]:
        keys = list(self.rules_by_key(user))
        arguments: list[bytes | int] = []
        for rule in self._rules:
            arguments += rule.algorithm.encode(), rule.arguments(self.cost)[0]
        return keys[0], pack(b"EVALSHA", REFUND, len(keys), *keys, *arguments)

    def decide(self, reply: Any) -> Decision:
        if self._single:
            retry, remaining, reset, wait = self._rules[0].read(reply, self.cost, True)
            return Decision(not retry, remaining, retry, reset, self.capacity, wait)
        return self.combine(*reply)

    def combine(self, charged: bool, *reports: Any) -> Decision:
        readings = (
            rule.read(report, self.cost, charged)
            for rule, report in zip(self._rules, reports, strict=True)
        )
        retries, left, resets, waits = zip(*readings, strict=True)
        tightest = left.index(min(left))
        retry = max(retries) if self.possible else math.inf
        limit = self._rules[tightest].capacity
        return Decision(not retry, min(left), retry, resets[tightest], limit, max(waits))


def _digits(numbers: Iterable[int]) -> list[bytes]:
    return [b"%d" % number for number in numbers]


def _bulks(words: Iterable[bytes]) -> bytes:
    return b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
