"""The build track: its stages, its solutions, and files that a learner might write."""

from pathlib import Path

import pytest

from ratetraps.course.builds import ALGORITHMS, Build, all_builds
from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.promises.registry import PROMISES
from ratetraps.search.check import Check
from ratetraps.subject.file import Source
from support import broken_by

SAMPLES = Path(__file__).with_name("builds")
EVERY_BUILD = [build for language in LANGUAGES for build in all_builds(language)]
each_build = pytest.mark.parametrize("build", EVERY_BUILD, ids=lambda b: f"{b.name}.{b.language}")


def first_stage(lab, algorithm, path):
    [verdict] = Build(algorithm, "py").grade(lab, path, "model")
    return verdict


@each_build
def test_each_stage_has_a_brief_that_fits_the_screen_three_hints_and_its_traps(build):
    for stage in build.stages:
        lines = stage.brief.splitlines()
        assert 3 <= len(lines) <= 13
        assert max(map(len, lines)) <= 78
        assert len(stage.hints) == 3
        for promise, number in stage.traps.items():
            assert promise in ("model", find_trap(str(number), build.language).promise)


@each_build
def test_the_stages_ask_for_each_promise_once_but_for_what_a_fixed_window_cannot_keep(build):
    impossible = {"edge", "idle"} if build.name == "fixed-window" else set()
    asked = [name for stage in build.stages for name in stage.promises]
    taught = {trap.promise for trap in all_traps() if trap.number <= 30} & set(PROMISES)
    assert sorted(asked) == sorted({"model", *taught} - impossible)


@pytest.mark.slow
@pytest.mark.parametrize("promise", ["edge", "idle"])
def test_a_true_fixed_window_breaks_what_its_track_leaves_out(lab, promise):
    source = Source.read(SAMPLES / "fixed_window_offset_per_user.py", "allow(redis, user, limit)")
    assert Check(source, promise, PROMISES[promise]).run(lab).verdict == "broken"


@pytest.mark.slow
@each_build
def test_the_solution_passes_every_stage_and_the_blank_file_none(request, lab, build):
    if build.language == "ts":
        request.getfixturevalue("node_packages")
    verdicts = list(build.grade(lab, build.fixed))
    assert [(v.name, v.detail) for v in verdicts if v.verdict != "kept"] == []
    assert build.stages_passed(verdicts) == len(build.stages)
    assert [(v.name, v.verdict) for v in build.grade(lab, build.start)] == [("model", "broken")]


@pytest.mark.slow
@pytest.mark.parametrize("written", all_builds(), ids=lambda build: build.name)
def test_no_solution_passes_as_another_algorithm(lab, written):
    for algorithm in set(ALGORITHMS) - {written.name}:
        verdict = first_stage(lab, algorithm, written.fixed)
        assert f"a {algorithm.replace('-', ' ')} would " in verdict.detail
        assert len(verdict.trace) <= 16
        assert sum(row.marked for row in verdict.trace) == 1


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*.py")), ids=lambda path: path.stem)
def test_the_first_stage_judges_a_sample_as_its_docstring_says(lab, path):
    verdict = first_stage(lab, "-".join(path.stem.split("_")[:2]), path)
    assert verdict.verdict == ("broken" if broken_by(path) else "kept"), verdict.detail


def test_a_counter_is_told_its_fault_in_terms_of_the_windows_on_the_clock(lab):
    path = SAMPLES / "sliding_counter_without_the_previous_window.py"
    detail = first_stage(lab, "sliding-counter", path).detail
    assert "counter would refuse it, because the window from 1:00 to 2:00 has admitted" in detail


def test_grading_ends_with_the_first_stage_that_fails(lab):
    build = Build("sliding-counter", "py")
    verdicts = list(build.grade(lab, SAMPLES / "sliding_counter_on_a_monotonic_clock.py"))
    assert [verdict.name for verdict in verdicts] == ["model", "basics", "shared", "race"]
    assert build.stages_passed(verdicts) == 1


def test_a_file_that_the_first_stage_cannot_judge_is_not_run_again(lab, write):
    """An endless loop would take seconds to stop in each promise."""
    path = write("def allow(redis, user, limit, period): return {'limit': limit}")
    verdicts = list(Build("token-bucket", "py").grade(lab, path, every_stage=True))
    assert len(verdicts) == sum(len(stage.promises) for stage in Build("token-bucket", "py").stages)
    # Later promises ask with other limits, which their own messages would show.
    assert {(v.verdict, v.detail[:24]) for v in verdicts} == {
        ("unknown", 'the result {"limit": 10}')
    }
