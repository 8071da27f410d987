"""The docs say what the product does."""

import re
import runpy

import pytest

from support import ROOT

REFRESH = runpy.run_path(str(ROOT / "tools/refresh_docs.py"))
HOW_TO_REFRESH = "run: python tools/refresh_docs.py"
HOW_TO_REDRAW = "run: python tools/draw_pictures.py"
PAGES = [
    pytest.param(page, id=re.sub(r"trap\d+_", "", str(page.relative_to(ROOT))))
    for page in REFRESH["PAGES"]
]


@pytest.mark.parametrize("page", PAGES)
def test_generated_blocks_are_current(lab, page):
    text = page.read_text(encoding="utf-8")
    own = REFRESH["about_its_own_trap"](page, text)
    assert text == REFRESH["refreshed"](lab, own, with_node=False), HOW_TO_REFRESH


@pytest.mark.slow
def test_typescript_timelines_are_current(lab, node_packages):
    text = "".join(page.read_text(encoding="utf-8") for page in REFRESH["PAGES"])
    blocks = re.findall(r"(?s)<!-- timeline \w+ ts -->.*?<!-- end -->", text)
    assert blocks
    assert blocks == [REFRESH["refreshed"](lab, block) for block in blocks], HOW_TO_REFRESH


@pytest.mark.slow
def test_the_pictures_are_current(lab):
    draw = runpy.run_path(str(ROOT / "tools/draw_pictures.py"))

    def text(svg):  # the rest of that picture varies with Rich's version
        return "".join(re.findall(r">([^<]*)</text>", svg)).replace("&#160;", "").split()

    stored = (draw["PICTURES"] / "window-edge.svg").read_text()
    assert stored == draw["window_edge"](lab), HOW_TO_REDRAW
    stored = (draw["PICTURES"] / "red-then-green.svg").read_text()
    assert text(stored) == text(draw["red_then_green"](lab.backend.name)), HOW_TO_REDRAW


@pytest.mark.parametrize("page", PAGES)
def test_links_within_the_repository_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
