"""The games and viewers, as the site's pages hold them."""

import pytest

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


def views(page, kind):
    return page.locator(f".rtv[data-view={kind}]").filter(visible=True)


@pytest.mark.parametrize("size", [(360, 640), (1280, 720)], ids=["phone", "projector"])
def test_the_front_pages_game_is_won_without_scrolling(page, visit, size):
    page.set_viewport_size({"width": size[0], "height": size[1]})
    visit("index.html")
    for server in "ABAB":
        run = page.get_by_role("button", name=f"Run {server}")
        expect(run).to_be_in_viewport(ratio=1)
        run.click()
    expect(views(page, "game").get_by_text("You win").first).to_be_in_viewport()
    assert page.evaluate("scrollY") == 0


@pytest.mark.parametrize("language", LANGUAGES)
def test_the_order_that_wins_does_not_break_the_fix(page, visit, tab_to, language):
    visit("index.html")
    page.get_by_role("radio", name=LANGUAGES[language]).check()
    game = views(page, "game")
    expect(game).to_contain_text(f"buggy.{language}")
    tab_to(game.get_by_role("button", name="Run A"))
    page.keyboard.type("abab")
    expect(game).to_contain_text("You win")

    tab_to(game.get_by_role("button", name="try the fix"))
    page.keyboard.press("Enter")
    page.keyboard.type("abab")
    expect(game).to_contain_text(f"fixed.{language}")
    expect(game).to_contain_text("The promise held")
    expect(game).not_to_contain_text("You win")


def test_a_bug_is_stepped_through_by_button_and_by_key(page, visit):
    visit("traps/trap02_double_spend/index.html")
    bug = views(page, "timeline")
    bug.get_by_role("button", name="Next").click()
    expect(bug).to_contain_text("Step 2 of")
    page.keyboard.press("ArrowRight")
    expect(bug).to_contain_text("Step 3 of")
    page.keyboard.press("End")
    expect(bug.locator("[aria-current=step]").first).to_contain_text("ana is admitted")


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_lesson_shows_its_bug_and_game_and_folds_its_fix(page, visit, language):
    visit("index.html")
    page.get_by_role("radio", name=LANGUAGES[language]).check()
    for trap in all_traps(language):
        visit(f"traps/{trap.folder.name}/index.html")
        assert views(page, "game").count() == bool(trap.game), trap.name
        timelines = views(page, "timeline")
        expect(timelines).to_contain_text([f"{trap.promise} broken"])
        expect(timelines).to_contain_text(trap.buggy.name)  # and there is only that one

        page.get_by_text("Show the fix").filter(visible=True).click()
        expect(timelines).to_contain_text([f"{trap.promise} broken", f"{trap.promise} kept"])
        expect(timelines.last).to_contain_text(trap.fixed.name)
