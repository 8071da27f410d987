"""The playground in the design notes. Its models have a test of their own, against the Lua."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.slow


@pytest.fixture
def button(page, visit):
    visit("docs/design-notes.html")
    return lambda name: page.get_by_role("button", name=name, exact=True)


def figures(page, name):
    """For the fixed window, the token bucket, the log, the counter and the leaky bucket."""
    return [
        int(text) for text in page.locator(f'.lane dt:text-is("{name}") + dd').all_inner_texts()
    ]


def test_the_burst_gives_the_numbers_of_the_design_notes(page, button):
    button("The 0:59 burst").click()
    assert figures(page, "total admitted") == [20, 10, 10, 10, 11]
    assert figures(page, "most in 5 s") == [20, 10, 10, 10, 1]
    expect(page.locator(".clock")).to_have_text("1:00")
    expect(page.get_by_role("group", name="fixed window")).to_contain_text("of the 10 sent at 1:00")


def test_overload_is_mostly_refused_and_reset_forgets_it(page, button):
    button("Steady overload").click()
    admitted, refused = figures(page, "total admitted"), figures(page, "total refused")
    assert [a + r for a, r in zip(admitted, refused, strict=True)] == [60] * 5
    assert all(18 <= count <= 30 for count in admitted)
    button("Reset").click()
    assert figures(page, "room now") == [10, 10, 10, 10, 11]


def test_a_bucket_is_emptied_and_earns_a_token_by_keyboard(page, button, tab_to):
    bucket = page.get_by_role("group", name="token bucket")
    tab_to(button("Send 10"))
    page.keyboard.press("Enter")
    page.keyboard.press("Shift+Tab")
    page.keyboard.press("Space")
    expect(bucket).to_contain_text("1 refused, retry in 6 s")
    expect(page.locator(".playground [role=status]")).to_contain_text("at 0:00: ✗ 1 refused")
    tab_to(button("Wait 6 s"))
    page.keyboard.press("Enter")
    assert figures(page, "room now") == [0, 1, 0, 0, 1]
    expect(bucket).to_contain_text("1 refused, may retry now")
