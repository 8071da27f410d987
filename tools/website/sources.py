"""Writes the Markdown that Sphinx reads: the README, and all that links lead to from there."""

import shutil
from pathlib import Path

from ratetraps.course.traps import all_traps
from website import ROOT, links, pages
from website.listings import listing
from website.recordings import Recordings

README = ROOT / "README.md"
# An orphan need not be in the navigation.
_PAGE = "---\norphan: true\n---\n"
_LISTING = "---\norphan: true\nnosearch: true\n---\n"


def write_all(folder: Path, recordings: Recordings) -> None:
    lessons = {ROOT / "traps" / trap.folder.name / "README.md": trap for trap in all_traps()}

    def markdown(path: Path) -> str:
        if path in lessons:
            return pages.lesson_page(lessons[path], recordings)
        if path.suffix != ".md":
            return _LISTING + listing(path)
        text = path.read_text(encoding="utf-8-sig")
        if path == README:
            return pages.front_page(text, recordings)
        return _PAGE + pages.with_playground(text)

    waiting = [README, *lessons]
    while waiting:
        path = waiting.pop()
        destination = folder / links.place(path)
        if destination.exists():
            continue
        destination.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix in links.PICTURES:
            shutil.copyfile(path, destination)
        else:
            text, linked = links.relink(markdown(path), path)
            destination.write_text(text, encoding="utf-8")
            waiting += linked
