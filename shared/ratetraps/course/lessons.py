"""A trap's README serves every language. This module gives it as a learner of one reads it.

A passage for one language stands between the lines `<!-- only py -->` (or `<!-- only ts -->`) and
`<!-- /only -->`. On GitHub, where all are shown, a label such as **In TypeScript:** may open it.
"""

import re

from ratetraps.course.traps import Trap

_PASSAGE = re.compile(r"(?ms)^<!-- only (\w+) -->\n(.*?)^<!-- /only -->(?:\n|\Z)")
_LABEL = re.compile(r"\A\s*\*\*In \w+:\*\*\s*")


def lesson_text(trap: Trap) -> str:
    """The Markdown of the lesson, in `trap.language` alone."""

    def choose(passage: re.Match[str]) -> str:
        return _LABEL.sub("", passage[2]) if passage[1] == trap.language else ""

    text = _PASSAGE.sub(choose, (trap.folder / "README.md").read_text(encoding="utf-8"))
    return re.sub(r"\b(buggy|fixed)\.py\b", rf"\1.{trap.language}", text)
