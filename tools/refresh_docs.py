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
from itertools import groupby
from pathlib import Path
from typing import cast

from ratetraps.course.exercise import Language
from ratetraps.course.lessons import lesson_text
from ratetraps.course.traps import Trap, all_traps, find_trap
from ratetraps.lab import Lab, choose_backend
from ratetraps.promises.registry import PROMISES
from ratetraps.report.timeline import WIDTH, timeline

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("traps/*/README.md")])


def required(_: Lab, name: str, language: Language) -> list[str]:
    *others, last = (f"`{promise}`" for promise in find_trap(name, language).required)
    page = "../../docs/promises.md"
    if find_trap(name, language).promise not in PROMISES:
        return [
            f"Your answer must keep only this trap's [own promise]({page}#other-promises), {last}."
        ]
    return [f"Your answer must keep these [promises]({page}): {', '.join(others)} and {last}."]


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
    lines = ["| # | trap | the bug | breaks |", "|--:|---|---|---|"]
    for chapter, traps in groupby(all_traps(language), lambda trap: trap.chapter):
        lines.append(f"| | **{chapter}** | | |")
        lines += [
            f"| {trap.number} | [{trap.title}](traps/{trap.stem}){' (core)' * trap.core} "
            f"| {trap.bug} | `{trap.promise}` |"
            for trap in traps
        ]
    return lines


def interview_answers(_: Lab, __: str, language: Language) -> list[str]:
    lines = []
    for chapter, traps in groupby(all_traps(language), lambda trap: trap.chapter):
        lines += ["", f"## {chapter}"]
        for trap in traps:
            section = lesson_text(trap).partition("## In an interview")[2]
            answer = " ".join(section.partition("</summary>")[2].partition("</details>")[0].split())
            title = (
                f"**[{trap.number}. {trap.title}](../traps/{trap.stem})**{' (core)' * trap.core}"
            )
            lines += ["", f"{title}: {answer.replace('](../trap', '](../traps/trap')}"]
    return [*lines, ""]


def links(_: Lab, name: str, language: Language) -> list[str]:
    traps = all_traps(language)
    earlier, later = (
        [t for t in traps if t.number < int(name)],
        [t for t in traps if t.number > int(name)],
    )
    neighbours = [
        f"{word}: [trap {trap.number}, {trap.title}](../{trap.stem})"
        for word, nearest in [("Previous", earlier[-1:]), ("Next", later[:1])]
        for trap in nearest
    ]
    return [" | ".join(neighbours)]


KINDS: dict[str, Callable[[Lab, str, Language], list[str]]] = {
    "required": required,
    "timeline": bug_timeline,
    "diff": diff,
    "table": table,
    "links": links,
    "answers": interview_answers,
}
BLOCK = re.compile(rf"(?s)(<!-- ({'|'.join(KINDS)}) (\w+)(?: (ts))? -->\n).*?(<!-- end -->)")


def refreshed(lab: Lab, text: str, *, with_node: bool = True) -> str:
    """Without Node, the TypeScript timelines stay as they are."""

    def refresh(block: re.Match[str]) -> str:
        start, kind, name, language, end = block.groups("py")
        if (kind, language) == ("timeline", "ts") and not with_node:
            return block[0]
        return start + "\n".join([*KINDS[kind](lab, name, cast(Language, language)), end])

    return BLOCK.sub(refresh, text)


def about_its_own_trap(page: Path, text: str) -> str:
    """A lesson that was copied from another trap still has that one's number in these places."""
    if page.resolve().parents[1] != ROOT.resolve() / "traps":
        return text
    trap = Trap.read(page.resolve().parent)
    if not (trap.folder / "buggy.ts").exists():
        text = re.sub(r"(?s)<!-- only ts -->\n.*?<!-- /only -->\n", "", text)
    if "<!-- links " not in text:
        text += "\n<!-- links 0 -->\n<!-- end -->\n"
    if (old := re.match(r"# Trap (\d+):.*", text)) and old[1] != trap.label:
        text = re.sub(rf"(ratetraps \w+ |-k trap){old[1]}\b", rf"\g<1>{trap.number}", text)
        text = text.replace(old[0], f"# Trap {trap.number}: {trap.title}", 1)
    return re.sub(r"(<!-- (?:required|timeline|diff|links) )\d+", rf"\g<1>{trap.number}", text)


if __name__ == "__main__":
    with Lab(choose_backend()) as lab:
        for page in [*map(Path, sys.argv[1:])] or PAGES:
            text = about_its_own_trap(page, page.read_text(encoding="utf-8"))
            page.write_text(refreshed(lab, text), encoding="utf-8")
