"""What one allowed request was charged, so that a refund can undo that charge and no other."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from .rules import Rule, State
from .scripts import REFUND, pack


class Charge(NamedTuple):
    rules: Sequence[Rule]
    keys: list[bytes]
    cost: int
    reply: list[Any]  # see plan.py

    @property
    def time(self) -> int:
        time: int = self.reply[0]
        return time

    def parts(self) -> Iterator[tuple[bytes, Rule, State]]:
        """Each rule, with its key and its state just after the charge."""
        return zip(self.keys, self.rules, self.reply[2:], strict=True)

    def refund_command(self, amount: int) -> bytes:
        keys: list[bytes] = []
        arguments: list[bytes | int] = [self.time]
        for key, rule, state in self.parts():
            keys += key, key + b"#refunds"
            arguments += rule.algorithm.encode(), *rule.refund_arguments(amount, self.time, state)
        return pack(b"EVALSHA", REFUND, len(keys), *keys, *arguments)
