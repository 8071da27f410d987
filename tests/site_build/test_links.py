"""Links in the repository's Markdown lead to pages of the site."""

import pytest

from support import ROOT
from website import SiteError, links

PAGE = ROOT / "docs/page.md"


@pytest.mark.parametrize(
    ("written", "on_the_site"),
    [
        ("lab.md#words", "lab.md#words"),
        ("../README.md", "../index.md"),
        ("../traps/trap02_double_spend", "../traps/trap02_double_spend/index.md"),
        ("../examples/api.py#L3", "../source/examples/api-py.md"),
        ("../examples", "../source/examples.md"),
        ("../.ci/run", "../source/-ci/run.md"),
        ("#words", "#words"),
        ("https://example.com/a.py", "https://example.com/a.py"),
    ],
    ids=["anchor", "readme", "lesson", "file", "folder", "hidden", "same page", "outside"],
)
def test_a_link_leads_to_the_page_for_its_target(written, on_the_site):
    assert links.relink(f"[`a`]({written})", PAGE)[0] == f"[`a`]({on_the_site})"


def test_code_is_not_taken_for_a_link():
    text = "`a[0](b)`\n\n````\n```\na[0](b)\n````\n<script>a[0](b)</script>"
    assert links.relink(text, PAGE) == (text, [])


@pytest.mark.parametrize("target", ["missing.md", "../.."])
def test_a_link_to_nothing_in_the_project_stops_the_build(target):
    with pytest.raises(SiteError, match=f"docs/page.md links to {target}"):
        links.relink(f"[a]({target})", PAGE)
