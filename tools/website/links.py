"""Makes links to files of the repository work on the site, which has a page for each such file."""

import posixpath
import re
from pathlib import Path
from urllib.parse import quote, unquote

from website import ROOT, SiteError

PICTURES = {".svg", ".png", ".gif", ".jpg"}
# Code is matched first, so that nothing in it is taken for a link.
_CODE = r"^ *(`{3,}).*?^ *\1|`[^`]+`|<(script|pre)\b.*?</\2>"
_LINK = re.compile(_CODE + r"|\]\((?P<target>[^)\s]+)\)", re.MULTILINE | re.DOTALL)


def place(path: Path) -> str:
    """Where a file or folder of the repository goes among the site's sources."""
    name = path.relative_to(ROOT).as_posix()
    if path.suffix in PICTURES or path.suffix == ".md":
        return re.sub(r"\bREADME\.md$", "index.md", name)
    # No dots, since some hosts hide .ci/run.html, and some would try to run rules.py.html.
    return f"source/{name.replace('.', '-')}.md"


def relink(text: str, path: Path) -> tuple[str, list[Path]]:
    """The Markdown of `path` with its links changed for the site, and what they lead to."""
    linked = []

    def change(match: re.Match[str]) -> str:
        if not match["target"] or re.match(r"#|\w+:", match["target"]):
            return match[0]
        name, _, anchor = match["target"].partition("#")
        target = (path.parent / unquote(name)).resolve()
        if not target.exists() or not target.is_relative_to(ROOT):
            page = path.relative_to(ROOT)
            raise SiteError(f"{page} links to {name}, which is not in the project")
        if (target / "README.md").is_file():
            target /= "README.md"
        linked.append(target)
        link = quote(posixpath.relpath(place(target), posixpath.dirname(place(path)) or "."))
        return f"]({link}#{anchor})" if anchor and target.suffix == ".md" else f"]({link})"

    return _LINK.sub(change, text), linked
