"""Finding one's way: navigation, search, folded answers and the language switch."""

import re

import pytest

from ratetraps.course.traps import all_traps, find_trap
from support import ROOT

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow

DOUBLE_SPEND = "traps/trap02_double_spend/index.html"


def test_the_navigation_has_the_chapters_and_then_the_docs_of_the_readme(page, visit):
    visit("index.html")
    chapters = [*dict.fromkeys(trap.chapter for trap in all_traps()), "Docs"]
    expect(page.locator(".sidebar-tree .caption")).to_have_text(chapters)
    table = (ROOT / "README.md").read_text(encoding="utf-8").partition("\n## Docs\n")[2]
    docs = re.findall(r"(?m)^\| \[(.*?)\]", table)
    lessons = [f"{trap.number}. {trap.title}" for trap in all_traps()]
    expect(page.locator(".sidebar-tree a")).to_have_text(lessons + docs)


def test_the_navigation_shows_the_current_page(page, visit):
    visit("docs/lab.html")
    expect(page.locator(".sidebar-tree .current-page")).to_be_in_viewport()


def test_next_and_previous_lead_through_the_lessons(page, visit):
    visit(DOUBLE_SPEND)
    page.get_by_role("link", name="Next").click()
    expect(page.locator("h1")).to_contain_text("Trap 3")
    page.get_by_role("link", name="Previous").click()
    expect(page.locator("h1")).to_contain_text("Trap 2")


def test_the_keyboard_opens_the_navigation_on_a_narrow_screen(page, visit, tab_to):
    page.set_viewport_size({"width": 360, "height": 640})
    visit("index.html")
    link = page.locator(".sidebar-tree a").first
    expect(link).not_to_be_in_viewport()
    tab_to(link)
    expect(link).to_be_in_viewport()


def test_an_answer_is_folded_until_it_is_asked_for(page, visit, tab_to):
    visit(DOUBLE_SPEND)
    answer = page.get_by_text("Check and spend in").filter(visible=True)
    expect(answer).to_have_count(0)
    tab_to(page.get_by_text("Show the fix").filter(visible=True))
    page.keyboard.press("Enter")
    expect(answer).to_have_count(1)


def test_the_language_is_remembered_and_picks_the_source_file(page, visit, tab_to):
    visit("index.html")
    tab_to(page.get_by_role("radio", name="Python"))
    page.keyboard.press("ArrowRight")

    visit(DOUBLE_SPEND)
    expect(page.get_by_role("radio", name="TypeScript")).to_be_checked()
    expect(page.get_by_role("link", name="buggy.py")).to_have_count(0)
    page.get_by_role("link", name="buggy.ts").click()
    expect(page.locator("article pre")).to_have_text(find_trap("2", "ts").buggy.read_text())

    page.go_back()
    page.get_by_role("radio", name="Python").check()
    page.get_by_role("link", name="buggy.py").click()
    expect(page.locator("article pre")).to_have_text(find_trap("2").buggy.read_text())


def test_a_lesson_with_no_typescript_says_so(page, visit):
    in_typescript = {trap.number for trap in all_traps("ts")}
    trap = next(trap for trap in all_traps() if trap.number not in in_typescript)
    visit(f"traps/{trap.folder.name}/index.html")
    notice = page.locator(".notice", has_text="cannot exist in TypeScript")
    expect(notice).to_be_hidden()
    page.get_by_role("radio", name="TypeScript").check()
    expect(notice).to_be_visible()
    expect(page.get_by_role("link", name="buggy.py")).to_be_visible()


def result(page, title):
    return page.locator("ul.search li", has=page.get_by_role("link", name=title, exact=True))


def test_search_finds_the_text_of_a_lesson(page, visit, tab_to):
    visit("docs/lab.html")
    tab_to(page.get_by_role("textbox", name="Search"))
    page.keyboard.type("ordinary rarely\n")
    found = result(page, "Trap 2: double spend")
    expect(found).to_contain_text("ordinary tests rarely hit it")
    tab_to(found.get_by_role("link"))
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_contain_text("Trap 2")


def test_search_finds_a_folded_answer_and_does_not_quote_it(page, visit):
    assert "busiest user" in (find_trap("2").folder / "README.md").read_text(encoding="utf-8")
    visit("search.html?q=busiest")
    excerpt = result(page, "Trap 2: double spend").locator(".context")
    expect(excerpt).to_contain_text("The token bucket passed every test")
    expect(excerpt).not_to_contain_text("busiest")


def test_search_works_in_a_site_that_is_opened_from_a_file(site, page, also_allowed):
    also_allowed.append(f"{site.as_uri()}/")
    page.goto((site / "search.html").as_uri() + "?q=ordinary+rarely")
    page.get_by_role("link", name="Trap 2: double spend").click()
    expect(page.locator("h1")).to_contain_text("Trap 2")


@pytest.mark.parametrize(
    ("query", "first"),
    [("trap 19", "Trap 19:"), ("X-Forwarded-For", "Trap 25:"), ("race condition", "Trap 2:")],
)
def test_search_puts_the_lesson_first(page, visit, query, first):
    visit(f"search.html?q={query}")
    expect(page.locator("ul.search li a").first).to_contain_text(first)


def test_search_finds_a_number(page, visit):
    visit("search.html?q=429")
    expect(result(page, "Trap 19: early retry")).to_be_visible()


def test_the_front_page_follows_the_language_switch_and_does_not_ask_for_a_build(page, visit):
    visit("index.html")
    page.get_by_role("radio", name="TypeScript").check()
    shown = page.locator("article").inner_text()
    assert "ratetraps show 2 --lang ts" in shown
    assert "buggy.py" not in shown
    assert "build_site" not in shown
