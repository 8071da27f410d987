"""Hints at a slip in Python or TypeScript that a failure does not show. subject/lua_errors.py has
those for Lua.

A hint may read the source, since it comes after the verdict and never changes it.
"""

import re
from collections.abc import Iterator, Sequence

from ratetraps.lab import Program
from ratetraps.lab.trace import Row
from ratetraps.search.finding import Finding

_RETURNS_A_CALL_IN_TRY = r"try\s*\{[^}]*return (?!Boolean\b)[\w.]+\("
_PRIVATE_CONNECT = r"(?m)^(async )?(function|const) connect\b"
_EXPORT_LIST = r"export\s*(default\s*)?\{[^}]*\bconnect\b|exports\b.*\bconnect\b"


def with_hint(detail: str, found: Finding, rows: Sequence[Row], program: Program) -> str:
    hint = next(_hints(found, rows, program), None)
    return f"{detail.removesuffix('.')}. Hint: {hint}" if hint else detail


def _hints(found: Finding, rows: Sequence[Row], program: Program) -> Iterator[str]:
    source, error = "\n".join(program.lines()), found.error or ""
    if re.search(r"'Redis' object has no attribute '(\w+Error|exceptions)'", error):
        yield "here `redis` is the client, not the package. Write `from redis import RedisError`"
    outcome = found.outcome
    if not program.is_node:
        waited_in_a_crowd = found.waited and outcome and outcome.in_crowd
        if waited_in_a_crowd and "async def" in source and "time.sleep(" in source:
            yield "in an `async def`, time.sleep stops all requests. Use `await asyncio.sleep`"
        return
    redis_failed = found.fault or (outcome and outcome.fault)
    reply_was_lost = outcome and any(step.reply_lost for step in outcome.steps)
    if not redis_failed and not reply_was_lost:
        if _answers_before_redis(rows):
            yield "it answers before Redis has. Is an `await` missing?"
    elif error and re.search(_RETURNS_A_CALL_IN_TRY, source):
        yield "`catch` misses a promise that `try` returns without `await`"
    elif re.search(_PRIVATE_CONNECT, source) and not re.search(_EXPORT_LIST, source):
        yield "the lab uses connect() only if it is exported"


def _answers_before_redis(rows: Sequence[Row]) -> bool:
    """Whether the request that went wrong had its answer before its first command ran."""
    call = next((row.call for row in rows if row.marked), 0)
    kinds = [row.kind for row in rows if row.call == call and row.kind in ("command", "outcome")]
    return kinds[:2] == ["outcome", "command"]
