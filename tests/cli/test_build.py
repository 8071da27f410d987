"""`ratetraps build`, and the other commands with a build as the exercise."""

import json
import shutil
from pathlib import Path

import pytest

from learner import say, solve
from ratetraps.course import exercises
from ratetraps.course.builds import Build
from ratetraps.course.traps import find_trap
from support import ROOT, ratetraps
from terminal import Terminal

COUNTER = Build("sliding-counter", "py")
IN_MEMORY = ROOT / "tests/course/builds/sliding_counter_on_a_monotonic_clock.py"


def stages(*args, status):
    result = ratetraps("build", *args, "--json", cwd=".")
    assert result.returncode == status, result.stderr
    return [stage["verdict"] for stage in json.loads(result.stdout)["stages"]]


def test_an_unknown_algorithm_is_told_the_four(home):
    assert "fixed-window, token-bucket, sliding-log" in say("build", "leaky", status=2)
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_a_build_alone_is_a_course(home):
    assert "Stage 1 of 6: the algorithm" in say("build", "sliding-counter")
    assert "0 of 1 solved. Next: build sliding-counter, stage 1" in say()
    assert "a sliding counter would refuse it" in say("build", "sliding-counter", status=1)
    assert COUNTER.stages[0].hints[0] in say("hint")

    answer = Path(shutil.copy(IN_MEMORY, exercises.path_of(COUNTER)))
    said = say("check", status=1)
    assert "Stage 2 of 6: many servers" in said
    assert "ratetraps lesson 3" in said
    assert stages("sliding-counter", status=1) == ["kept", "broken", *["skipped"] * 4]
    assert f"Hint 1 of 3: {COUNTER.stages[1].hints[0]} For more" in say("hint", "sliding-counter")

    answer.write_text("def allow(:")
    assert "SyntaxError" in say("build", "sliding-counter", status=2)
    assert "sliding-counter stage 2 of 6 started" in say("list")
    assert "backups/build_sliding_counter.1.py" in say("reset")
    assert "Stage 1 of 6" in say("lesson")

    answer.write_text(ratetraps("solution", cwd=".").stdout)
    assert "1 of 1 solved" in say("build", "sliding-counter")


@pytest.mark.slow
def test_with_a_file_every_stage_is_graded_and_nothing_is_written(home):
    file = find_trap("clock_skew").buggy
    verdicts = stages("token-bucket", file, status=1)
    assert verdicts[:5] == ["kept", "kept", "kept", "broken", "broken"]
    assert "skew BROKEN" in say("build", "token-bucket", file, "--replay", "skew", status=1)
    assert "one of: model, basics" in say("build", "token-bucket", file, "--replay", "x", status=2)
    assert "cannot read nowhere.py" in say("build", "token-bucket", "nowhere.py", status=2)
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_watch_briefs_each_new_stage_and_then_shows_timelines(home):
    exercises.init(["sliding-counter"])
    with Terminal("watch", cwd=home, rows=24) as terminal:
        terminal.wait_for("Stage 1 of 6", "model BROKEN", "q quit")
        shutil.copy(IN_MEMORY, exercises.path_of(COUNTER))
        terminal.wait_for("stage 1 has passed", "Stage 2 of 6", "shared BROKEN", "q quit")
        terminal.press("c")
        terminal.wait_for("> 0:00", "shared BROKEN", "q quit")
        solve(COUNTER)
        terminal.wait_for("passes every stage")
        assert terminal.exit_status() == 0
