"""Hints at a slip in Python or TypeScript that a failure does not show. mistakes.py has Lua's.

A hint may read the source, since it comes after the verdict and never changes it.
"""

import re
from collections.abc import Iterator, Sequence

from ratetraps.lab import Program
from ratetraps.lab.trace import Row

_RETURNS_A_CALL_IN_TRY = r"try\s*\{[^}]*return (?!Boolean\b)[\w.]+\("
_PRIVATE_CONNECT = r"(?m)^(async )?(function|const) connect\b"
_EXPORT_LIST = r"export\s*(default\s*)?\{[^}]*\bconnect\b|exports\b.*\bconnect\b"


def with_hint(promise: str, detail: str, rows: Sequence[Row], program: Program) -> str:
    hint = next(_hints(promise, detail, rows, program), None)
    return f"{detail.removesuffix('.')}. Hint: {hint}" if hint else detail


def _hints(promise: str, detail: str, rows: Sequence[Row], program: Program) -> Iterator[str]:
    source = "\n".join(program.lines())
    if re.search(r"'Redis' object has no attribute '(\w+Error|exceptions)'", detail):
        yield "here `redis` is the client, not the package. Write `from redis import RedisError`"
    if promise == "alert" and "nothing warns" in detail and any(r.kind == "output" for r in rows):
        warn = "console.warn" if program.is_node else "logging.warning"
        yield f"only a warning counts, as from {warn}"
    if not program.is_node:
        return
    if promise in ("basics", "model") and _answers_before_redis(rows):
        yield "it answers before Redis has. Is an `await` missing?"
    if "admitted, and fails" in detail and re.search(_RETURNS_A_CALL_IN_TRY, source):
        yield "`catch` misses a promise that `try` returns without `await`"
    is_private = re.search(_PRIVATE_CONNECT, source) and not re.search(_EXPORT_LIST, source)
    if is_private and promise in ("outage", "stall", "lost-reply"):
        yield "the lab uses connect() only if it is exported"


def _answers_before_redis(rows: Sequence[Row]) -> bool:
    """Whether the request that went wrong had its answer before its first command ran."""
    call = next((row.call for row in rows if row.marked), 0)
    kinds = [row.kind for row in rows if row.call == call and row.kind in ("command", "outcome")]
    return kinds[:2] == ["outcome", "command"]
