"""Layer 1: requests for each user over time."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple, Unpack
from urllib.parse import quote

from . import checks
from .charge import Charge
from .layer import ALLOWED, DARK, OFF, Decision, Mode, in_dark_launch
from .memory import Memory
from .plan import Action, Plan
from .process import PerProcess
from .remote import Awaited, Blocking, Options, Remote
from .rules import Rule
from .scripts import pack
from .urls import Urls

Rules = Sequence[Rule] | None  # None stands for the limiter's own
_DEFAULT_NAME = "rate"


class _Write(NamedTuple):
    """A change to send to Redis, and what to do with its reply."""

    key: bytes
    command: bytes
    on_reply: Callable[[Any], object] = lambda _: None


class _Rate(Remote):
    def __init__(self, url: Urls, *rules: Rule, **options: Unpack[Options]) -> None:
        options.setdefault("name", _DEFAULT_NAME)
        super().__init__(url, **options)
        self.rules = rules
        self._suffix = b"" if self.name == _DEFAULT_NAME else f"@{quote(self.name)}".encode()
        self._usual = Plan(rules, 1, self._prefix, self._suffix, "charge")
        self._memory = PerProcess(Memory)

    def _plan(self, cost: int, rules: Rules, action: Action) -> Plan:
        if rules is None and cost == 1 and type(cost) is int and action == "charge":
            return self._usual
        rules = self.rules if rules is None else rules
        return Plan(rules, checks.cost(cost), self._prefix, self._suffix, action)

    def _decide(self, plan: Plan, keys: list[bytes], reply: Any) -> Decision:
        if not isinstance(reply, Exception):
            decision = plan.decide(reply)
            self._memory.get().remember(keys, reply, 2 * decision.remaining <= decision.limit)
        elif self.fail_open or (plan.possible and not plan.cost):
            reply = self._memory.get().run(plan, keys)
            decision = plan.decide(reply).changed(without_redis=True)
        else:
            decision = self._failed_closed(min(rule.quota for rule in plan.rules))
            return decision if plan.possible else decision.changed(retry_after=math.inf)
        if decision.allowed:
            decision.unsettled = [(plan.rules, keys, plan.cost, reply)]
        return decision

    def _begin_settling(self, decision: Decision, cost: int) -> _Write | bool:
        """What Redis must do, or the result if Redis is not needed."""
        if not isinstance(decision, Decision):
            raise TypeError(
                f"give the decision that hit() returned, not a {type(decision).__name__}"
            )
        checks.cost(cost)
        if self.mode is OFF or decision.unsettled is None:
            return False
        try:
            charge = Charge(*decision.unsettled.pop())
        except IndexError:
            return False
        if cost > charge.cost:
            plan, keys = self._plan(cost - charge.cost, charge.rules, "force"), charge.keys
            return _Write(keys[0], plan.command(keys), partial(self._after_force, plan, keys))
        if not (amount := charge.cost - cost):
            return True
        self._memory.get().refund(charge, amount)
        # Without Redis, the charge was made in memory only.
        return decision.without_redis or _Write(charge.keys[0], charge.refund_command(amount))

    def _after_force(self, plan: Plan, keys: list[bytes], reply: Any) -> None:
        if isinstance(reply, Exception):
            self._memory.get().run(plan, keys)
        else:
            self._memory.get().remember(keys, reply, near_limit=True)

    def _begin_reset(self, user: str, rules: Rules) -> _Write | bool:
        if self.mode is OFF:
            return True
        keys = self._plan(1, rules, "charge").keys(user)
        self._memory.get().reset(keys)
        return _Write(keys[0], pack(b"DEL", *keys))


def _as_peek(mode: Mode, decision: Decision) -> Decision:
    decision.unsettled = None
    return in_dark_launch(decision) if mode is DARK else decision


class Limiter(_Rate, Blocking):
    """`Limiter(url, TokenBucket(100, 60)).hit("ana")`. Safe across threads and forks."""

    def hit(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        """Charge `cost` to every rule, or to none. `rules` replaces the limiter's own this once."""
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, "charge")
        keys = plan.keys(user)
        reply = self._client.get().run(keys[0], plan.command(keys))
        return self._publish(mode, user, self._decide(plan, keys, reply))

    def peek(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        """Whether `hit` would be allowed. Nothing is charged or counted, and no hook is called."""
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, "look")
        keys = plan.keys(user)
        reply = self._client.get().run(keys[0], plan.command(keys))
        return _as_peek(mode, self._decide(plan, keys, reply))

    def settle(self, decision: Decision, cost: int) -> bool:
        """Change what a `hit` charged to its true `cost`, lower or higher. This works once for each
        decision. False if there was no charge left to settle, or if Redis failed."""
        return self._write(self._begin_settling(decision, cost))

    def refund(self, decision: Decision) -> bool:
        """Give back all that a `hit` charged: `settle` with a cost of 0."""
        return self.settle(decision, 0)

    def reset(self, user: str, *, rules: Rules = None) -> bool:
        """Give the user their whole quota back. False if Redis failed."""
        return self._write(self._begin_reset(user, rules))

    def _write(self, write: _Write | bool) -> bool:
        if isinstance(write, bool):
            return write
        write.on_reply(reply := self._client.get().run(write.key, write.command))
        return not isinstance(reply, Exception)


class AsyncLimiter(_Rate, Awaited):
    """The same, awaited."""

    async def hit(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, "charge")
        keys = plan.keys(user)
        reply = await self._client.get().run_async(keys[0], plan.command(keys))
        return self._publish(mode, user, self._decide(plan, keys, reply))

    async def peek(self, user: str, cost: int = 1, *, rules: Rules = None) -> Decision:
        if (mode := self.mode) is OFF:
            return ALLOWED
        plan = self._plan(cost, rules, "look")
        keys = plan.keys(user)
        reply = await self._client.get().run_async(keys[0], plan.command(keys))
        return _as_peek(mode, self._decide(plan, keys, reply))

    async def settle(self, decision: Decision, cost: int) -> bool:
        return await self._write(self._begin_settling(decision, cost))

    async def refund(self, decision: Decision) -> bool:
        return await self.settle(decision, 0)

    async def reset(self, user: str, *, rules: Rules = None) -> bool:
        return await self._write(self._begin_reset(user, rules))

    async def _write(self, write: _Write | bool) -> bool:
        if isinstance(write, bool):
            return write
        write.on_reply(reply := await self._client.get().run_async(write.key, write.command))
        return not isinstance(reply, Exception)
