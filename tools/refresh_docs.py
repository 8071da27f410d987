"""Rewrites the generated blocks in the Markdown files. A test fails when one is out of date.

    python tools/refresh_docs.py [PAGE...]

A block runs from `<!-- KIND N -->` to `<!-- end -->`, or from `<!-- KIND N ts -->` if it is about
trap N in TypeScript. KINDS, below, has the function for each kind.
"""

import difflib
import re
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import cast

from ratetraps.course.exercise import Language
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.report.timeline import WIDTH, timeline

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("traps/*/README.md")])
BLOCK = re.compile(r"(?s)(<!-- (timeline|diff|table|links) (\w+)(?: (ts))? -->\n).*?(<!-- end -->)")


def bug_timeline(lab: Lab, name: str, language: Language) -> list[str]:
    bug = find_trap(name, language).run_bug(lab)
    lines = [line for _, line in timeline(bug.trace)]
    verdict = textwrap.wrap(f"{bug.verdict.upper()} {bug.name}: {bug.detail}", WIDTH)
    return ["```text", *verdict, "", *lines, "```"]


def diff(_: Lab, name: str, language: Language) -> list[str]:
    trap = find_trap(name, language)
    before, after = (path.read_text().splitlines() for path in (trap.buggy, trap.fixed))
    changes = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
    return ["```diff", *("..." if c.startswith("@@") else c.rstrip() for c in changes), "```"]


def table(_: Lab, __: str, language: Language) -> list[str]:
    rows = [
        f"| {trap.number} | [{trap.title}](traps/{trap.folder.name}) | {trap.bug} "
        f"| `{trap.promise}` |"
        for trap in all_traps(language)
    ]
    return ["| # | trap | the bug | breaks |", "|--:|---|---|---|", *rows]


def links(_: Lab, name: str, language: Language) -> list[str]:
    words = {int(name) - 1: "Previous", int(name) + 1: "Next"}
    neighbours = [
        f"{words[trap.number]}: [trap {trap.number}, {trap.title}](../{trap.folder.name})"
        for trap in all_traps(language)
        if trap.number in words
    ]
    return [" | ".join(neighbours)]


KINDS: dict[str, Callable[[Lab, str, Language], list[str]]] = {
    "timeline": bug_timeline,
    "diff": diff,
    "table": table,
    "links": links,
}


def refreshed(lab: Lab, text: str, *, with_node: bool = True) -> str:
    """Without Node, the TypeScript timelines stay as they are."""

    def refresh(block: re.Match[str]) -> str:
        start, kind, name, language, end = block.groups("py")
        if (kind, language) == ("timeline", "ts") and not with_node:
            return block[0]
        return start + "\n".join([*KINDS[kind](lab, name, cast(Language, language)), end])

    if (lesson := re.match(r"# Trap (\d+):", text)) and "<!-- links " not in text:
        text += f"\n<!-- links {lesson[1]} -->\n<!-- end -->\n"
    return BLOCK.sub(refresh, text)


if __name__ == "__main__":
    with Lab(choose_backend()) as lab:
        for page in [*map(Path, sys.argv[1:])] or PAGES:
            page.write_text(refreshed(lab, page.read_text(encoding="utf-8")), encoding="utf-8")
