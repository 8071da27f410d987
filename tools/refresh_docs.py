"""Rewrites the generated blocks in the Markdown files. A test fails when one is out of date.

    python tools/refresh_docs.py

A block runs from `<!-- KIND ARGUMENT -->` to `<!-- end -->`. KIND is a function below.
"""

import difflib
import re
from collections.abc import Callable
from pathlib import Path

from ratetraps.course.traps import all_traps, find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.report.timeline import timeline

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("traps/*/README.md")])
BLOCK = re.compile(r"(<!-- (timeline|diff|table) (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def bug_timeline(lab: Lab, name: str) -> list[str]:
    bug = find_trap(name).run_bug(lab)
    lines = [line for _, line in timeline(bug.trace)]
    return ["```text", f"{bug.verdict.upper()} {bug.name}: {bug.detail}", "", *lines, "```"]


def diff(_: Lab, name: str) -> list[str]:
    trap = find_trap(name)
    before, after = (path.read_text().splitlines() for path in (trap.buggy, trap.fixed))
    changes = list(difflib.unified_diff(before, after, n=1, lineterm=""))[3:]
    return ["```diff", *("..." if c.startswith("@@") else c.rstrip() for c in changes), "```"]


def table(_: Lab, __: str) -> list[str]:
    rows = [
        f"| {trap.number} | [{trap.title}](traps/{trap.folder.name}) | {trap.bug} "
        f"| `{trap.promise}` |"
        for trap in all_traps()
    ]
    return ["| # | trap | the bug | breaks |", "|--:|---|---|---|", *rows]


KINDS: dict[str, Callable[[Lab, str], list[str]]] = {
    "timeline": bug_timeline,
    "diff": diff,
    "table": table,
}


def refreshed(lab: Lab, text: str) -> str:
    return BLOCK.sub(lambda b: b[1] + "\n".join([*KINDS[b[2]](lab, b[3]), b[4]]), text)


if __name__ == "__main__":
    with Lab(choose_backend()) as lab:
        for page in PAGES:
            page.write_text(refreshed(lab, page.read_text(encoding="utf-8")), encoding="utf-8")
