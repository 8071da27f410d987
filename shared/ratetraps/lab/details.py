"""A trace that also keeps the source line of each row, and the keys in Redis after it.

Both cost extra round trips, so the lab uses this only inside `Lab.in_detail`, for a page or a game.
"""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ratetraps.lab.logs import LogOrigin
from ratetraps.lab.redis.resp import Command
from ratetraps.lab.redis.rewrite import script_of
from ratetraps.lab.redis.store import Preview, Store
from ratetraps.lab.servers.processes import Program
from ratetraps.lab.trace import Kind, Row, Trace, words

MAX_KEYS = 6  # in one snapshot


class Snapshot(NamedTuple):
    keys: list[Preview]
    total: int  # how many keys Redis holds


class Position(NamedTuple):
    """Where a call is waiting."""

    line: int | None
    step: list[Command]  # the step that it is taking
    source: list[str]
    file: Program | None = None  # unless it is the one under test


class DetailedTrace(Trace):
    """`wanted` are the rows to take details of, from an earlier run that did the same. With None,
    it is all that are not folded."""

    def __init__(
        self, now: Callable[[], float], store: Store, wanted: Sequence[Row] | None
    ) -> None:
        super().__init__(now)
        self.lines: dict[int, int | None] = {}  # by the row's number
        self.files: dict[int, Program] = {}  # for the lines that are not in the file under test
        self.snapshots: dict[int, Snapshot] = {}
        self.positions: dict[str, Position] = {}  # by the call's name
        self._store = store
        self._wanted = None if wanted is None else {row.number for row in wanted}
        self._wanted_calls = {row.call for row in wanted or ()}
        self._last_named: dict[bytes, int] = {}  # the latest row that named each key

    def add(
        self,
        column: str | None,
        kind: Kind,
        text: str,
        call: int = 0,
        origin: LogOrigin | None = None,
    ) -> None:
        number = len(self.all_rows)
        super().add(column, kind, text, call, origin)
        if (not self.is_folding) if self._wanted is None else (number in self._wanted):
            position = self.positions.get(column or "")
            if origin:
                self.lines[number] = origin.line
            else:
                self.lines[number] = _line(position, kind, text) if position else None
                if position and position.file:
                    self.files[number] = position.file
            self.snapshots[number] = self.snapshot(text)

    def may_show(self, call: int) -> bool:
        return not self.is_folding or call in self._wanted_calls

    def snapshot(self, text: str = "") -> Snapshot:
        """Of many keys, it has those that `text` names, and then those that were named lately."""
        names, named = self._store.names(), set(text.split())
        self._last_named |= {name: len(self.all_rows) for name in names if words([name]) in named}
        latest = sorted(names, key=lambda name: -self._last_named.get(name, -1))[:MAX_KEYS]
        return Snapshot([self._store.preview(name) for name in sorted(latest)], len(names))


def _line(position: Position, kind: Kind, text: str) -> int | None:
    if kind == "summary":
        return None
    if kind == "nested" or (kind == "inner" and len(position.step) == 1):
        return _line_in_script(position, text.partition(" ")[0]) or position.line
    return position.line


def _line_in_script(position: Position, command: str) -> int | None:
    """The file's line on which a script calls `command`, if it can only be one."""
    calls = re.compile(rf"""\.p?call\s*\(\s*["']{re.escape(command)}["']""", re.IGNORECASE)
    found = set()
    for script in filter(None, map(script_of, position.step)):
        lines = [line.strip() for line in script.decode(errors="replace").strip().splitlines()]
        starts = _places(lines, position.source)
        for offset, line in enumerate(lines):
            if calls.search(line):
                # A script that is put together from parts is not in the file as a whole.
                places = [start + offset for start in starts] or _places([line], position.source)
                found |= set(places) or {0}
    return (found.pop() or None) if len(found) == 1 else None


def _places(lines: list[str], source: list[str]) -> list[int]:
    """The numbers of the lines in `source` at which `lines` begin."""
    return [
        start + 1
        for start in range(len(source) - len(lines) + 1)
        if all(line in source[start + offset] for offset, line in enumerate(lines))
    ]
