"""What holds for the whole site."""

import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest

from ratetraps.course.traps import all_traps
from support import ROOT

bs4 = pytest.importorskip("bs4")
pytestmark = pytest.mark.slow

# The theme lets .content scroll by itself, which to a reader is the same fault.
SIDEWAYS = """() => Math.max(...[document.documentElement, document.querySelector(".content")]
    .map((element) => element.scrollWidth - element.clientWidth))"""
UNFOLD = "document.querySelectorAll('details').forEach((fold) => { fold.open = true; })"


@pytest.mark.parametrize("share", range(3))
def test_each_page_loads_cleanly_and_fits_a_phone(site, page, visit, share):
    page.set_viewport_size({"width": 360, "height": 640})
    paths = sorted(path.relative_to(site).as_posix() for path in site.rglob("*.html"))
    assert len(paths) > 2 * len(all_traps())
    too_wide = []
    for path in paths[share::3]:
        visit(path)
        page.evaluate(UNFOLD)
        for language in ["py", "ts"][: 1 + page.locator(".language-switch").count()]:
            page.evaluate("name => { document.documentElement.dataset.language = name; }", language)
            if page.evaluate(SIDEWAYS) > 0:
                too_wide.append((path, language))
    assert too_wide == []


def test_each_lesson_is_under_500_kb_with_all_that_it_loads(site, page, visit):
    loaded, sizes = set(), {}
    page.on("request", lambda request: loaded.add(unquote(urlsplit(request.url).path)))
    for trap in all_traps():
        loaded.clear()
        visit(f"traps/{trap.folder.name}/index.html")
        assert any(path.endswith(".css") for path in loaded)
        sizes[trap.name] = sum((site.parent / path[1:]).stat().st_size for path in loaded)
    assert {name: size for name, size in sizes.items() if size >= 500_000} == {}


def test_every_link_is_relative_and_leads_to_its_file_and_anchor(site):
    pages = {p: bs4.BeautifulSoup(p.read_bytes(), "html.parser") for p in site.rglob("*.html")}
    anchors = {path: {tag["id"] for tag in html.find_all(id=True)} for path, html in pages.items()}
    broken = []
    for path, html in pages.items():
        for tag in html.select("[href], [src], [action]"):
            link = urlsplit(tag.get("href") or tag.get("src") or tag.get("action") or "")
            if tag.name == "a" and link.scheme in ("http", "https"):
                continue
            target = (path.parent / unquote(link.path)).resolve() if link.path else path
            if (
                link.netloc
                or not (target.is_relative_to(site) and target.is_file())
                or (link.fragment and unquote(link.fragment) not in anchors[target])
            ):
                broken.append(f"{path.relative_to(site)}: {link.geturl()}")
    assert broken == []


def test_no_path_of_this_machine_is_in_the_site(site):
    # A path as short as /usr or /app could be there for another reason.
    paths = [ROOT, Path(sys.prefix), Path(sys.base_prefix), site]
    wanted = [bytes(path) for path in paths if len(path.parts) > 2]
    wanted.append(bytes(Path(tempfile.gettempdir(), "tmp")))  # how a scratch folder's path starts
    files = [file for file in site.rglob("*") if file.is_file()]
    assert [(f.name, text) for f in files for text in wanted if text in f.read_bytes()] == []
