"""Sphinx's settings."""

import re
from pathlib import Path
from typing import Any

from sphinx.application import Sphinx
from sphinx.search.en import SearchEnglish

import ratetraps.report

VIEWER = Path(ratetraps.report.__file__).parent / "viewer"


def colours(link: str, border: str, green: str, red: str) -> dict[str, str]:
    links = {f"color-brand-{name}": link for name in ("primary", "content", "visited")}
    return links | {"site-border": border, "site-green": green, "site-red": red}


project = html_title = "ratetraps"
extensions = ["myst_parser", "sphinx.ext.githubpages"]
myst_heading_anchors = 6  # as on GitHub
smartquotes = False  # they would turn --replay's hyphens into a dash

templates_path = ["templates"]
html_theme = "furo"
html_theme_options = {
    "top_of_page_buttons": [],
    "light_css_variables": colours("#0b5cad", "#d5d9de", "#1a7f37", "#cf222e"),
    "dark_css_variables": colours("#6cb6ff", "#3a3f45", "#57ab5a", "#f47067"),
}
html_static_path = ["static", str(VIEWER)]
html_css_files = ["site.css"]
html_js_files = [("sidebar.js", {"defer": "defer"})]
html_favicon = "static/icon.svg"
html_copy_source = html_use_index = html_show_copyright = False
pygments_dark_style = "github-dark"


def add_what_the_page_needs(
    app: Sphinx, page: str, _template: str, context: dict[str, Any], _doctree: object
) -> None:
    body, files = context.get("body", ""), []
    if '<div class="recording">' in body:
        files += sorted(file.name for file in VIEWER.iterdir())
    if '<div class="playground"' in body:
        files += [f"playground/{name}" for name in ("models.js", "playground.js", "playground.css")]
    for name in files:
        if name.endswith(".js"):
            app.add_js_file(name, loading_method="defer")
        elif name.endswith(".css"):
            app.add_css_file(name)
    context["has_languages"] = '<div class="only-' in body
    if '<div class="recording">' in body:  # the viewer needs the width
        context["furo_hide_toc"] = True


class EnglishWithNumbers(SearchEnglish):
    """People search for "429" and "X-Forwarded-For". Sphinx drops one, and splits the other."""

    def split(self, input: str) -> list[str]:
        joined = [name.replace("-", "") for name in re.findall(r"\w+(?:-\w+){2,}", input)]
        return [*super().split(input), *joined]

    def word_filter(self, word: str) -> bool:
        return word.isdigit() or super().word_filter(word)


def setup(app: Sphinx) -> None:
    app.add_search_language(EnglishWithNumbers)
    app.connect("html-page-context", add_what_the_page_needs, priority=600)  # after the theme
