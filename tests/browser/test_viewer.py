"""The viewer and the games, embedded in a page as a site would, and opened from a file."""

import pytest

from ratetraps.course.recordings import bug_fragment, fix_fragment, game_fragment
from ratetraps.course.traps import find_trap
from support import ROOT

pytestmark = pytest.mark.slow
VIEWER = ROOT / "shared/ratetraps/report/viewer"
RACE, FIX, GAME, EDGE, FOLDED = range(5)


@pytest.fixture(scope="module")
def url(session_lab, tmp_path_factory):
    lab, race = session_lab, find_trap("double_spend")
    parts = [
        '<!doctype html><meta charset="utf-8"><meta name="viewport" content="width=device-width">',
        *(f"<style>{file.read_text('utf-8')}</style>" for file in sorted(VIEWER.glob("*.css"))),
        *(f"<script>{file.read_text('utf-8')}</script>" for file in sorted(VIEWER.glob("*.js"))),
        *(fragment(lab, race) for fragment in (bug_fragment, fix_fragment, game_fragment)),
        bug_fragment(lab, find_trap("forgotten_window")),
        f"<details><summary>More</summary>{bug_fragment(lab, find_trap('window_edge'))}</details>",
    ]
    path = tmp_path_factory.mktemp("viewer") / "page.html"
    path.write_text("\n".join(parts), encoding="utf-8")
    return path.as_uri()


@pytest.fixture
def viewers(page, url):
    page.goto(url)
    return page.locator(".rtv").all()


def text(viewer, selector):
    return " ".join(" ".join(viewer.locator(selector).all_inner_texts()).split())


def click(viewer, *names):
    for name in names:
        viewer.get_by_role("button", name=name).click()


def test_stepping_moves_the_row_the_line_and_the_keys_and_ends_where_it_broke(viewers):
    race = viewers[RACE]
    assert not race.get_by_text("2 admitted at 0:00").is_visible()
    click(race, "Next", "Next")
    assert "HMGET bucket:ana" in text(race, ".rtv-row[aria-current]")
    assert "redis.hmget(" in text(race, ".rtv-line[aria-current]")
    assert text(race, ".rtv-key") == "bucket:ana TTL 3600 s tokens = ~1, at = <0:00>"
    click(race, "Next", "Next")
    assert text(race, ".rtv-key") == "bucket:ana changed TTL 3600 s tokens = ~0, at = <0:00>"
    click(race, "Back")
    assert text(race, ".rtv-position") == "Step 4 of 12"
    click(race, "Last")
    assert "ana is admitted ✕ went wrong here" in text(race, ".rtv-row[aria-current]")
    assert text(race, ".rtv-ending") == "Allowed exactly 1 admitted Happened 2 admitted at 0:00"
    click(race, "First")
    assert text(race, ".rtv-position") == "Step 1 of 12"


def test_keys_go_only_to_the_viewer_that_has_the_focus_and_the_step_is_announced(page, viewers):
    for key in ["Tab", "End", "ArrowRight", "ArrowLeft"]:
        page.keyboard.press(key)
    assert viewers[RACE].evaluate("viewer => getComputedStyle(viewer).outlineStyle") == "solid"
    assert "Step 11 of 12" in viewers[RACE].get_by_role("status").text_content()
    assert text(viewers[FIX], ".rtv-position").startswith("Step 1 of")


def test_a_visitor_loses_undoes_wins_and_cannot_break_the_fix(viewers):
    game = viewers[GAME]
    click(game, "Run A", "Run A", "Run B")
    assert "held this time. Let both servers read" in text(game, ".rtv-message")
    click(game, "Undo", "Undo")
    assert text(game, ".rtv-source .rtv-aside") == "A at line 18, B at line 10"
    click(game, "Run B", "Run A", "Run B")
    assert "You win: 2 requests were admitted" in text(game, ".rtv-message")
    click(game, "Now try the fix", "Run A", "Run B")
    assert text(game, ".rtv-file") == "fixed.py"
    assert "ana is refused" in text(game, ".rtv-rows")
    assert "held, as it does in all 6 ways" in text(game, ".rtv-message")
    click(game, "Restart", "Kill A")
    assert text(game, ".rtv-next").startswith("(dead) EVAL")


def test_a_game_can_be_played_by_keyboard_alone(page, viewers):
    def press(*keys):
        for key in keys:
            page.keyboard.press(key)

    (game := viewers[GAME]).focus()
    press("k", "b")
    assert "server B dies" in text(game, ".rtv-rows")
    press("u", "Tab", "Enter", "b", "Space", "b")
    assert "You win" in game.get_by_role("status").text_content()
    game.get_by_role("button", name="Now try the fix").focus()
    press("Enter", "Enter")  # the focus goes on to "Run A"
    assert "EVAL" in text(game, ".rtv-rows")


def test_a_chart_that_was_hidden_is_drawn_when_shown_and_grows_with_the_steps(page, viewers):
    page.get_by_text("More", exact=True).click()
    chart = viewers[FOLDED].get_by_role("img", name="Allowed: at most 11 admitted. Happened: 20")
    chart.get_by_text("at most 11").wait_for()
    assert chart.locator("circle, .rtv-refused").count() == 0
    click(viewers[FOLDED], "Last")
    assert chart.get_by_text("20", exact=True).is_visible()
    assert chart.locator("path.rtv-refused").count() == 2


@pytest.mark.parametrize("width", [360, 1280])
def test_the_current_row_and_line_stay_in_view_and_the_page_never_scrolls_sideways(
    page, viewers, width
):
    page.set_viewport_size({"width": width, "height": 720})
    hidden = """viewer => [...viewer.querySelectorAll("[aria-current]")].filter((current) => {
        const [inner, box] = [current, current.parentNode].map((e) => e.getBoundingClientRect());
        return inner.top < box.top - 1 || inner.bottom > box.bottom + 1;
    }).length"""
    (viewer := viewers[EDGE]).focus()
    for _ in viewer.locator(".rtv-row").all():
        page.keyboard.press("ArrowRight")
        assert viewer.evaluate(hidden) == 0
    assert viewer.locator(".rtv-rows").evaluate("rows => rows.scrollTop") > 0
    assert page.evaluate("document.documentElement.scrollWidth") == width
    if width == 1280:
        assert max(viewer.bounding_box()["height"] for viewer in viewers[:FOLDED]) <= 720


def test_the_theme_follows_the_system_unless_the_page_chooses(page, viewers):
    def is_light():
        colour = viewers[RACE].evaluate("viewer => getComputedStyle(viewer).backgroundColor")
        return colour == "rgb(255, 255, 255)"

    for system, other in [("light", "dark"), ("dark", "light")]:
        page.emulate_media(color_scheme=system)
        assert is_light() == (system == "light")
        for element in ("body", "documentElement"):
            page.evaluate(f"document.{element}.dataset.theme = '{other}'")
            assert is_light() == (other == "light")
            page.evaluate(f"delete document.{element}.dataset.theme")


def test_a_game_takes_its_keys_while_it_is_in_view_and_a_kill_can_be_cancelled(page, viewers):
    (game := viewers[GAME]).scroll_into_view_if_needed()
    page.keyboard.press("k")
    assert "Kill which server?" in text(game, ".rtv-message")
    page.keyboard.press("Escape")
    page.keyboard.press("a")
    assert "HMGET" in text(game, ".rtv-rows")
    assert "dies" not in text(game, ".rtv-rows")


def test_on_a_phone_a_second_tap_keeps_the_win_and_undo_is_near(page, viewers):
    page.set_viewport_size({"width": 360, "height": 640})
    click(game := viewers[GAME], "Run A", "Run B", "Run A")
    last = game.get_by_role("button", name="Run B")
    last.dblclick()
    assert "You win" in text(game, ".rtv-message")
    undo = game.get_by_role("button", name="Undo")
    assert 0 < undo.bounding_box()["y"] - last.bounding_box()["y"] < 320
