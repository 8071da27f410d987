"""Every row of every trap's viewers can be reached, and the last one agrees with the verdict."""

import re

import pytest

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps

pytestmark = pytest.mark.slow

# It gives the index of the current row at each step, and then what the last step shows.
STEP_THROUGH = """(viewer) => {
    const all = (selector) => [...viewer.querySelectorAll(selector)];
    const [rows, next] = [all(".rtv-row"), all("button").find((b) => b.textContent === "Next")];
    const steps = rows.map(() => {
        const current = rows.findIndex((row) => row.ariaCurrent);
        next.click();
        return current;
    });
    const texts = (selector) => all(selector).map((element) => element.textContent);
    return {
        steps,
        detail: texts(".rtv-detail")[0],
        facts: texts(".rtv-ending:not(.rtv-pending) .rtv-fact"),
        chart: texts(".rtv-chart .rtv-count ~ text.rtv-strong"),
        keys: texts(".rtv-keys")[0],
        changes: all(".rtv-differs, .rtv-gap").length,
        coloured: all(".rtv-keyword").length,
    };
}"""


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_viewer_steps_through_all_its_rows_and_ends_on_the_verdict(page, visit, language):
    visit("index.html")
    page.get_by_role("radio", name=LANGUAGES[language]).check()
    for trap in all_traps(language):
        visit(f"traps/{trap.folder.name}/index.html")
        page.get_by_text("Show the fix").filter(visible=True).click()
        viewers = page.locator(".rtv[data-view=timeline]").filter(visible=True).all()
        bug, fix = (viewer.evaluate(STEP_THROUGH) for viewer in viewers)
        for seen in (bug, fix):
            assert seen["steps"] == list(range(len(seen["steps"]))), trap.name
            assert seen["changes"], trap.name
            assert seen["coloured"], trap.name
            assert seen["keys"] != "not recorded", trap.name
            if counted := re.match(r"Happened(\d+) admitted", seen["facts"][1]):
                assert seen["chart"] in ([], [counted[1]]), trap.name
        if said := re.search(r"(\d+) requests (by \S+ )?(were admitted|arrived)", bug["detail"]):
            assert bug["facts"][1].startswith(f"Happened{said[1]} admitted"), trap.name
