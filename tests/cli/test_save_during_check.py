"""A verdict counts only for the content that was judged, and `watch` loses no save."""

import shutil

import pytest
from click.testing import CliRunner

from learner import solve
from ratetraps.cli import watch
from ratetraps.cli.app import app
from ratetraps.course import exercises, progress
from ratetraps.course.builds import Build
from ratetraps.course.traps import Trap, find_trap
from ratetraps.search.verdict import Verdict
from support import flat

ONE, TWO, THREE = map(find_trap, "123")
BUCKET = Build("token-bucket", "py")


def spoil(exercise):
    shutil.copy(ONE.buggy, exercises.path_of(exercise))


class Grader:
    """Stands in for the lab, and passes only the fix. The learner saves during its first check."""

    def __init__(self):
        self.checked = []
        self.before_reading = self.after_reading = lambda: None

    def grade(self, exercise, path):
        is_first = not self.checked
        self.checked.append(exercise.label)
        if is_first:
            self.before_reading()
        verdict = "kept" if path.read_bytes() == exercise.fixed.read_bytes() else "broken"
        if is_first:
            self.after_reading()
        stages = exercise.stages if isinstance(exercise, Build) else []
        names = [name for stage in stages for name in stage.promises] or ["basics"]
        yield from (Verdict(name, verdict, "as judged") for name in names)


@pytest.fixture
def grader(home, monkeypatch):
    exercises.init(["1", "2", "3", "token-bucket"])
    with progress.updating():
        pass
    grader = Grader()
    for kind in (Trap, Build):
        monkeypatch.setattr(kind, "grade", lambda self, _, path, *a, **k: grader.grade(self, path))
    return grader


@pytest.fixture
def watch_until_idle(monkeypatch, capsys, lab):
    """Runs `watch`, presses q once it has nothing to check, and gives what it printed."""
    keys = []

    def changes(*_, **__):
        yield set()
        keys.append("q")
        yield set()

    monkeypatch.setattr(watch.watchfiles, "watch", changes)
    monkeypatch.setattr(watch, "read_key", lambda wait: keys.pop() if keys else None)

    def run(exercise):
        watch.watch(lab, exercise)
        return flat(capsys.readouterr().out)

    return run


def test_watch_checks_again_before_it_says_solved(grader, watch_until_idle):
    solve(ONE)
    grader.after_reading = lambda: spoil(ONE)
    assert "is solved" not in watch_until_idle(ONE)
    assert grader.checked == ["1", "1"]


def test_watch_checks_again_when_a_change_is_undone_during_the_check(grader, watch_until_idle):
    solve(ONE)
    grader.before_reading, grader.after_reading = lambda: spoil(ONE), lambda: solve(ONE)
    assert "Trap 1 is solved" in watch_until_idle(ONE)


def test_watch_waits_while_the_editor_has_moved_the_file_away(grader, watch_until_idle):
    solve(ONE)
    grader.after_reading = exercises.path_of(ONE).unlink
    assert "is solved" not in watch_until_idle(ONE)


def test_watch_checks_every_other_exercise_that_was_saved_meanwhile(grader, watch_until_idle):
    solve(ONE)
    grader.after_reading = lambda: (solve(TWO), solve(THREE))
    watch_until_idle(ONE)
    assert grader.checked == ["1", "2", "3"]
    assert progress.read().unsolved() == [BUCKET]


@pytest.mark.parametrize(("command", "exercise"), [("check", ONE), ("build", BUCKET)])
def test_a_command_says_that_its_result_does_not_count(grader, command, exercise):
    solve(exercise)
    grader.after_reading = lambda: spoil(exercise)
    output = CliRunner().invoke(app, [command, exercise.label]).output
    assert "was saved during the check" in flat(output)
    assert (progress.read().solved, progress.read().stages) == ({}, {})


@pytest.mark.parametrize("exercise", [ONE, BUCKET], ids=["trap", "build"])
@pytest.mark.parametrize("how", ["check", "rebuild"])
def test_a_wrong_answer_is_not_solved_by_a_fix_that_was_undone(grader, lab, exercise, how):
    spoil(exercise)
    grader.before_reading, grader.after_reading = lambda: solve(exercise), lambda: spoil(exercise)
    if how == "check":
        list(progress.grade_and_record(lab, exercise))
    else:
        progress.rebuild(lab, [exercise])
    assert (progress.read().solved, progress.read().stages) == ({}, {})
