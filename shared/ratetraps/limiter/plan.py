"""The commands for one set of rules and one cost, and the decision that their reply means."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from .layer import Decision
from .rules import Rule
from .scripts import ALL_OR_NOTHING, ONE_RULE, hash_tag

Action = Literal["look", "charge", "force"]  # as in clock.lua
Reply = list[Any]  # the time, whether the cost fitted every rule, and then each rule's state


class Plan:
    """It serves any user. All but the keys is packed ahead, so a limiter keeps its usual one."""

    def __init__(
        self, rules: Sequence[Rule], cost: int, prefix: bytes, suffix: bytes, action: Action
    ) -> None:
        if not (isinstance(rules, Sequence) and rules and all(isinstance(r, Rule) for r in rules)):
            raise TypeError(f"give one or more rules, such as TokenBucket(100, 60), not {rules!r}")
        self.rules, self._prefix = tuple(rules), prefix
        self._suffixes = [rule.key_suffix + suffix for rule in rules]
        if len(set(self._suffixes)) < len(rules):
            raise ValueError(f"the same rule is given twice: {rules!r}")
        self.possible = action == "force" or all(cost <= rule.capacity for rule in rules)
        self.cost = cost if self.possible else 0  # one that can never fit only looks
        self.costs = [min(self.cost, rule.capacity) for rule in rules]  # only force can be higher
        self.action: Action = action if self.cost else "look"
        self._is_single_charge = self.action == "charge" and len(rules) == 1
        if self._is_single_charge:
            script, arguments = ONE_RULE[rules[0].algorithm], _digits(rules[0].arguments(cost))
        else:
            script, arguments = ALL_OR_NOTHING, [self.action.encode()]
            for rule, its_cost in zip(rules, self.costs, strict=True):
                arguments += [rule.algorithm.encode(), *_digits(rule.arguments(its_cost)), b""][:4]
        self._head = b"*%d\r\n" % (3 + len(rules) + len(arguments))
        self._head += _bulks([b"EVALSHA", script, b"%d" % len(rules)])
        self._tail = _bulks(arguments)

    def keys(self, user: str) -> list[bytes]:
        """One for each rule. They share a hash slot, so any of them picks the node."""
        start = self._prefix + hash_tag(user)
        if self._is_single_charge:
            return [start + self._suffixes[0]]
        return [start + suffix for suffix in self._suffixes]

    def command(self, keys: list[bytes]) -> bytes:
        if self._is_single_charge:
            return b"%b$%d\r\n%b\r\n%b" % (self._head, len(keys[0]), keys[0], self._tail)
        return self._head + _bulks(keys) + self._tail

    def decide(self, reply: Reply) -> Decision:
        if self._is_single_charge and reply[1]:  # the usual case, by a shorter way
            [rule], (now, _, state) = self.rules, reply
            remaining, reset = rule.left(state, now)
            wait = rule.wait(state, self.cost)
            decision = Decision(True, remaining, 0.0, reset, rule.quota, wait)
            decision.rule = rule
            return decision

        now, fits, *states = reply
        pairs = list(zip(self.rules, states, strict=True))
        left = {rule: rule.left(state, now) for rule, state in pairs}
        # The rule with the least left, and of those the one that takes longest to come back.
        tightest = min(left, key=lambda rule: (left[rule][0], -left[rule][1]))
        remaining, retry, wait = left[tightest][0], 0.0, 0.0
        if not self.possible:
            retry = math.inf
        elif self.cost and not fits:
            retries = {rule: rule.retry_after(state, now, self.cost) for rule, state in pairs}
            tightest = max(retries, key=retries.__getitem__)
            retry = max(retries[tightest], 1e-6)  # Lua's rounding can refuse what only just fits
        elif self.action == "charge":
            wait = max(rule.wait(state, self.cost) for rule, state in pairs)
        decision = Decision(not retry, remaining, retry, left[tightest][1], tightest.quota, wait)
        decision.rule = tightest
        return decision


def _digits(numbers: Iterable[int]) -> list[bytes]:
    return [b"%d" % number for number in numbers]


def _bulks(words: Iterable[bytes]) -> bytes:
    return b"".join(b"$%d\r\n%b\r\n" % (len(word), word) for word in words)
