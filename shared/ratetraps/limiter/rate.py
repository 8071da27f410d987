"""Layer 1: requests for each user over time."""

import math
from collections.abc import Sequence
from typing import Any, Unpack
from urllib.parse import quote

from .connection import Urls
from .layer import ALLOWED, DARK, OFF, Decision, in_dark_launch
from .memory import Memory
from .plan import Plan
from .process import PerProcess
from .remote import Awaited, Blocking, Options, Remote
from .rules import Rule
from .scripts import pack

Rules = Sequence[Rule] | None  # None stands for the limiter's own
_DEFAULT_NAME = "rate"


class _Rate(Remote):
    def __init__(self, url: Urls, *rules: Rule, **options: Unpack[Options]) -> None:
        options.setdefault("name", _DEFAULT_NAME)
        super().__init__(url, **options)
        self.rules = rules
        self._suffix = b"" if self.name == _DEFAULT_NAME else f"@{quote(self.name)}".encode()
        self._usual = Plan(rules, 1, self._prefix, self._suffix)
        self._memory = PerProcess(Memory)

    def _plan(self, cost: int, rules: Rules, charge: bool = True) -> Plan:
        if rules is None and cost == 1 and type(cost) is int and charge:
            return self._usual
        rules = self.rules if rules is None else rules
        return Plan(rules, cost, self._prefix, self._suffix, charge)

    def _decide(self, plan: Plan, user: str, reply: Any) -> Decision:
        if not isinstance(reply, Exception):
            return plan.decide(reply)
        if self.fail_open or (plan.possible and not plan.cost):
            reports = self._memory.get().apply(plan.rules_by_key(user), plan.cost, plan.charge)
            return plan.combine(*reports)._replace(without_redis=True)
        decision = self._failed_closed(plan.capacity)
        return decision if plan.possible else decision._replace(retry_after=math.inf)

    def _begin_refund(self, user: str, cost: int, rules: Rules) -> tuple[bytes, bytes]:
        """Refund in memory, and give the command that does the same in Redis."""
        plan = self._plan(cost, rules)
        if not plan.possible:
            raise ValueError(f"a cost of {cost} is over the whole quota, so it was never charged")
        self._memory.get().refund(plan.rules_by_key(user), cost)
        return plan.refund_command(user)

    def _begin_reset(self, user: str, rules: Rules) -> tuple[bytes, bytes]:
        keys = list(self._plan(1, rules).rules_by_key(user))
        self._memory.get().reset(keys)
        return keys[0], pack(b"DEL", *keys)


class Limiter(_Rate, Blocking):
    """`Limiter(url, TokenBucket(100, 60)).hit("ana")`. Safe across threads and forks."""

    def hit(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        """Charge `cost` to every rule, or to none. `rules` replaces the limiter's own this once."""
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules)
        reply = self._client.get().run(*plan.command(user))
        return self._publish(mode, user, self._decide(plan, user, reply))

    def peek(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        """Whether `hit` would be allowed. Nothing is charged or counted, and no hook is called."""
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, charge=False)
        decision = self._decide(plan, user, self._client.get().run(*plan.command(user)))
        return in_dark_launch(decision) if mode is DARK else decision

    def refund(self, user: str, cost: int = 1, *, rules: Rules = None) -> bool:
        """Take back a recent charge. False if Redis failed."""
        return self.mode is OFF or self._write(*self._begin_refund(user, cost, rules))

    def reset(self, user: str, *, rules: Rules = None) -> bool:
        """Give the user their whole quota back. False if Redis failed."""
        return self.mode is OFF or self._write(*self._begin_reset(user, rules))

    def _write(self, key: bytes, command: bytes) -> bool:
        return not isinstance(self._client.get().run(key, command), Exception)


class AsyncLimiter(_Rate, Awaited):
    """The same, awaited."""

    async def hit(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules)
        reply = await self._client.get().run_async(*plan.command(user))
        return self._publish(mode, user, self._decide(plan, user, reply))

    async def peek(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, charge=False)
        reply = await self._client.get().run_async(*plan.command(user))
        decision = self._decide(plan, user, reply)
        return in_dark_launch(decision) if mode is DARK else decision

    async def refund(self, user: str, cost: int = 1, *, rules: Rules = None) -> bool:
        return self.mode is OFF or await self._write(*self._begin_refund(user, cost, rules))

    async def reset(self, user: str, *, rules: Rules = None) -> bool:
        return self.mode is OFF or await self._write(*self._begin_reset(user, rules))

    async def _write(self, key: bytes, command: bytes) -> bool:
        return not isinstance(await self._client.get().run_async(key, command), Exception)
