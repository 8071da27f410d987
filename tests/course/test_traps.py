"""Every trap's folder has the same shape."""

import pytest

from ratetraps.course.exercise import LANGUAGES, CourseError
from ratetraps.course.traps import all_traps, find_trap

TRAPS = [
    pytest.param(trap, id=f"{trap.name}-{language}")
    for language in LANGUAGES
    for trap in all_traps(language)
]


@pytest.mark.parametrize(
    "name",
    [
        "2",
        "02",
        "trap2",
        "Trap02",
        "double_spend",
        "double spend",
        "exercises/trap02_double_spend.py",
    ],
)
def test_a_trap_has_several_names(name):
    assert find_trap(name).folder.name == "trap02_double_spend"


@pytest.mark.parametrize("name", ["0", "-2", "2x", "", "trap"])
def test_other_names_are_refused(name):
    with pytest.raises(CourseError, match="there is no trap"):
        find_trap(name)


@pytest.mark.parametrize("kata", TRAPS)
def test_a_trap_requires_only_what_earlier_traps_taught(kata):
    taught = {trap.promise for trap in all_traps() if trap.number < kata.number}
    assert set(kata.also_keeps) <= taught - {kata.promise}
    assert len(kata.hints) == 3


@pytest.mark.parametrize("kata", all_traps(), ids=lambda trap: trap.name)
def test_a_traps_folder_holds_only_what_a_learner_reads(kata):
    files = {path.name for path in kata.folder.iterdir()} - {"__pycache__", "buggy.ts", "fixed.ts"}
    test = f"test_trap{kata.number:02}.py"
    assert files == {"README.md", "buggy.py", "fixed.py", test, "trap.toml"}
