"""The `page` fixture sees each kind of problem, or the other browser tests would prove nothing."""

import asyncio

import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    ("html", "problem"),
    [
        ("<script>console.error('wrong')</script>", "console: wrong"),
        ("<script>throw Error('wrong')</script>", "uncaught: wrong"),
        ("<script src='other.js'></script>", "outside request: file:"),
    ],
)
def test_a_problem_on_a_page_is_noticed(page, problems, write, html, problem):
    write("", "other.js")
    page.goto(write(html, "page.html").as_uri())
    page.evaluate("0")
    assert problems[0].startswith(problem)
    problems.clear()


def test_asyncio_still_runs_while_the_browser_is_open(chromium):
    assert asyncio.run(asyncio.sleep(0, "ran")) == "ran"
