"""Names each scene by a replay string, such as 0.2.ABBA, and finds a scene by its string.

A check sets its scenes in loops, which may nest and may follow one another. The string has one part
for each loop that encloses the scene, outermost first. The part says which pass it is: the index of
a case, or a schedule. If the loop is not the first at its level, its number comes first, as in 2-0.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Pass:
    """One pass of one loop."""

    loop: int  # among the loops at its level, from 1
    label: object
    value: object = None  # the case, or the schedule

    def __str__(self) -> str:
        return f"{self.loop}-{self.label}" if self.loop > 1 else str(self.label)


class Replay:
    """`wanted` is a replay string, or the passes that made a scene for another file."""

    def __init__(self, wanted: str | list[Pass] = "") -> None:
        self.borrowed = [] if isinstance(wanted, str) else wanted
        text = wanted if isinstance(wanted, str) else ".".join(map(str, wanted))
        self._wanted = text.split(".") if text else []
        self._open: list[Pass] = []  # the passes that the running code is inside
        self._loops_begun = [0]  # at the top level, and in each open pass
        self._scene: list[Pass] = []  # still set when an exception has left the loops

    def __str__(self) -> str:
        return ".".join(map(str, self._scene)).rstrip(".")

    @property
    def scene(self) -> list[Pass]:
        return self._scene

    @property
    def borrowed_pass(self) -> Pass:
        """The one for the loop that is beginning."""
        return self.borrowed[len(self._open)]

    def loop(self, passes: Callable[[str | None], Iterator[tuple[object, T]]]) -> Iterator[T]:
        """Run a loop. `passes` gives the label and the value of each pass or, when it is given a
        label, of that pass alone."""
        depth = len(self._open)
        self._loops_begun[depth] += 1
        number = self._loops_begun[depth]
        wanted_loop, wanted_label = self._wanted_at(depth)
        if number > wanted_loop > 0:
            return
        # A loop before the wanted one runs whole, since the later one may use what it found.
        for label, value in passes(wanted_label if number == wanted_loop else None):
            self._open.append(Pass(number, label, value))
            self._loops_begun.append(0)
            self._scene = list(self._open)
            try:
                yield value
            finally:
                del self._open[depth:], self._loops_begun[depth + 1 :]
        if not wanted_loop or number < wanted_loop:
            self._scene = list(self._open)

    def _wanted_at(self, depth: int) -> tuple[int, str]:
        """The loop and the pass that the string names at this depth; loop 0 if it names none."""
        inside_wanted = all(
            made.loop == self._parse(part)[0]
            for made, part in zip(self._open, self._wanted, strict=False)
        )
        if depth >= len(self._wanted) or not inside_wanted:
            return 0, ""
        return self._parse(self._wanted[depth])

    @staticmethod
    def _parse(part: str) -> tuple[int, str]:
        loop, _, label = part.partition("-")
        return (int(loop), label) if loop.isdecimal() and "-" in part else (1, part)
