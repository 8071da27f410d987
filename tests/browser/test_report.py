"""The page that --html writes, opened from its file."""

import pytest

from support import ratetraps

pytestmark = pytest.mark.slow
MARKUP = "</script></noscript><!--<script><img src=x onerror=alert(1)>"
HOSTILE = f"""
# {MARKUP}
def allow(redis, user, limit, period):
    print("{MARKUP}\\x1b\\0\\u202e")
    redis.set("{MARKUP}", b"{MARKUP}\\xff")
    raise ValueError("{MARKUP}\\ud800")
"""


def test_a_report_has_the_verdicts_and_steps_through_the_bug_and_the_fix(page, tmp_path):
    path = tmp_path / "a report.html"
    assert ratetraps("show", 5, "--html", path).returncode == 0
    page.set_viewport_size({"width": 360, "height": 720})
    page.goto(path.as_uri())
    assert page.get_by_text("This page contains the source").is_visible()
    assert "count:ana has no TTL" in page.get_by_role("row", name="crash broken").inner_text()
    for viewer, ending in zip(
        page.locator(".rtv").all(),
        ["ana is locked out", "ana makes 11 requests: 10 admitted"],
        strict=True,
    ):
        viewer.get_by_role("button", name="Last").click()
        assert ending in viewer.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_what_a_file_prints_stores_raises_or_is_named_stays_text(page, problems, tmp_path, write):
    name, path = "<img src=x onerror=alert(1)>&amp;.py", tmp_path / "page.html"
    options = "--replay", "basics", "--html", path, "--include-logs"
    result = ratetraps("audit", write(HOSTILE, name), *options)
    assert result.returncode == 1, result.stderr
    page.goto(path.as_uri())
    page.get_by_role("button", name="Last").click()
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    for selector, shown in [
        ("h2", name),
        (".rtv-file", name),
        ("tbody", f"ValueError: {MARKUP}"),
        (".rtv-rows", rf"says: {MARKUP}\x1b\x00\u202e"),
        (".rtv-code", f"# {MARKUP}"),
        (".rtv-name", MARKUP),
        (".rtv-value", rf"{MARKUP}\xff"),
    ]:
        assert shown in page.locator(selector).text_content()

    # Even if markup did get in, the page's policy would not run it.
    page.evaluate("""document.body.append(
        Object.assign(document.createElement("script"), { text: "window.ran = true" }))""")
    assert page.evaluate("window.ran") is None
    assert "Content Security Policy" in problems.pop()

    with page.context.browser.new_context(java_script_enabled=False) as context:
        (plain := context.new_page()).goto(path.as_uri())
        assert plain.locator("img").count() == 0
        assert f"ValueError: {MARKUP}" in plain.get_by_role("row", name="basics").inner_text()
        assert "gets an error" in plain.locator("pre").inner_text()
