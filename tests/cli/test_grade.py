"""`ratetraps grade`: a class's folders, in one table."""

import csv
import hashlib
import io
import json
import os
import shutil
from pathlib import Path

import pytest
from rich.cells import cell_len

from learner import say
from ratetraps.cli import grade
from ratetraps.course import exercises
from ratetraps.course.builds import Build, all_builds
from ratetraps.course.classroom import Classroom, Result
from ratetraps.course.exercise import CourseError
from ratetraps.course.traps import all_traps, find_trap
from support import ROOT, ratetraps

ONE, FIVE = find_trap("1"), find_trap("5")
BUILDS = ROOT / "tests/course/builds"


def hand_in(folder, exercise, content=b""):
    path = Path(folder) / exercises.file_name(exercise)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.read_bytes() if isinstance(content, Path) else content)
    return path


def results(*folders):
    result = ratetraps("grade", *folders, "--json", cwd=".")
    assert result.returncode == 0, result.stderr
    return {
        learner["name"]: learner["results"] for learner in json.loads(result.stdout)["learners"]
    }


def snapshot():
    return {path: path.lstat().st_mtime_ns for path in Path().rglob("*")}


def ungraded(*folders):
    classroom = Classroom([*map(Path, folders)])
    for learner in classroom.learners:
        learner.results = {exercise.label: Result("solved") for exercise in classroom.exercises}
    return classroom


@pytest.mark.slow
def test_each_answer_is_graded_afresh_and_no_bad_file_stops_the_rest(home):
    hand_in("loop", FIVE, b"def allow(*args):\n    while True: pass")
    hand_in("syntax", FIVE, b"def allow(:")
    hand_in("huge", FIVE, b"#" * 2_000_000)
    os.mkfifo(pipe := hand_in("pipe", FIVE).with_suffix(".fifo"))
    pipe.replace(pipe.with_suffix(".py"))
    hand_in("no-packages", find_trap("5", "ts"), find_trap("5", "ts").fixed)
    hand_in("ana/exercises", FIVE, FIVE.fixed)
    hand_in("ana/exercises", Build("sliding-log", "py"), BUILDS / "sliding_log_in_a_list.py")
    digest = hashlib.sha256(hand_in("cheat", FIVE, FIVE.buggy).read_bytes()).hexdigest()
    claim = {"version": 1, "solved": {FIVE.stem: digest}, "hints": {}}
    Path("cheat/.progress.json").write_text(json.dumps(claim))
    Path("empty").mkdir()

    before = snapshot()
    graded = results(*os.listdir())  # noqa: PTH208
    assert snapshot() == before
    assert {name: own["5"]["status"] for name, own in graded.items()} == {
        **dict.fromkeys(["loop", "syntax", "huge", "pipe", "no-packages"], "unknown"),
        "ana": "solved",
        "cheat": "broken",
        "empty": "missing",
    }
    assert "npm install" in graded["no-packages"]["5"]["detail"]
    assert graded["cheat"]["5"]["promise"] == "crash"
    assert graded["ana"]["sliding-log"].items() >= {"status": "broken", "stages": 1}.items()


@pytest.mark.slow
def test_what_cannot_be_read_is_not_judged(home):
    hand_in("file", FIVE, FIVE.fixed).chmod(0)
    hand_in("folder", FIVE, FIVE.fixed).parent.chmod(0)
    hand_in("ana", FIVE, FIVE.buggy)
    said = say("grade", "file", "folder", "ana", obey_permissions=True)
    Path("folder").chmod(0o700)
    assert "file ? 0/1 folder ? 0/1 ana - 0/1" in said
    assert "cannot read the folder: Permission denied" in said


@pytest.mark.slow
def test_equal_answers_that_import_different_neighbours_are_graded_apart(home):
    for name, helper in [("ana", FIVE.fixed), ("ben", FIVE.buggy)]:
        hand_in(name, FIVE, b"from helper import allow")
        shutil.copy(helper, f"{name}/helper.py")
    assert [own["5"]["status"] for own in results("ana", "ben").values()] == ["solved", "broken"]


@pytest.mark.slow
def test_typescript_borrows_the_teachers_packages_and_the_better_language_counts(
    home, node_packages
):
    (home / "exercises").mkdir()
    (home / "exercises/node_modules").symlink_to(ROOT / "node_modules")
    fix = find_trap("15", "ts")  # it imports ioredis, and there is no package.json beside it
    hand_in("class/ana", fix, fix.fixed)
    hand_in("class/ana", find_trap("15"), find_trap("15").buggy)
    assert results("class/ana")["ana"]["15"].items() >= {
        ("status", "solved"),
        ("file", "trap15_slow_redis.ts"),
    }


def test_learners_whose_folders_end_alike_get_different_names(home):
    folders = ["mon/ana/exercises", "tue/ana", "tue/ben/exercises"]
    for folder in folders:
        hand_in(folder, ONE)
    learners = Classroom([*map(Path, [*folders, "mon/ana", "tue/ana/../ana"])]).learners
    assert [learner.name for learner in learners] == ["mon/ana", "tue/ana", "ben"]


@pytest.mark.parametrize(("folder", "error"), [("typo", "no folder typo"), (".", "no exercises")])
def test_a_wrong_folder_is_refused(home, folder, error):
    with pytest.raises(CourseError, match=error):
        Classroom([Path(folder)])


def test_names_stay_text_in_a_spreadsheet(home, capsysbinary):
    names = ["=1+1", "@sum", "-x", "+x", "\t=1", "007", 'zoé, "z";=1', "two\nlines"]
    for name in names:
        hand_in(name, ONE)
    classroom = ungraded(*names)
    grade.print_csv(classroom.exercises, classroom.learners)
    output = capsysbinary.readouterr().out
    assert output.startswith(b"\xef\xbb\xbf")
    heading, *rows = csv.reader(io.StringIO(output.decode("utf-8-sig")))
    assert heading == ["learner", "solved", "trap 1"]
    expected = ["'=1+1", "'@sum", "'-x", "'+x", "'\\t=1", "'007", 'zoé, "z";=1', "two\\nlines"]
    assert rows == [[name, "1", "solved"] for name in expected]


@pytest.mark.parametrize("size", [1, 18, 19, 100])
def test_the_table_fits_80_columns_and_prints_names_as_text(home, capsys, size):
    names = ["[red]\x1b[2J", "名前" * 5, "a name that is far longer than the column that it has"]
    for exercise in [*all_builds(), *all_traps()][:size]:
        for name in names:
            hand_in(name, exercise)
    classroom = ungraded(*names)
    grade.print_table(classroom, classroom.learners)
    lines = capsys.readouterr().out.splitlines()
    assert max(map(cell_len, lines)) <= 80
    total = f"{len(classroom.exercises)}/{len(classroom.exercises)}"
    rows = [line for line in lines if line.endswith(total)]
    assert len(rows) == 3
    assert len(set(map(cell_len, rows))) == 1
    assert rows[0].startswith("[red]\\x1b[2J")
    assert any(line.startswith(names[2]) for line in lines)


def test_an_untouched_file_is_told_from_a_failed_attempt(home):
    hand_in("idle", ONE, ONE.buggy)
    hand_in("tried", ONE, ONE.buggy.read_bytes() + b"# my attempt\n")
    graded = results("idle", "tried")
    assert [(own["1"]["status"], own["1"]["untouched"]) for own in graded.values()] == [
        ("broken", True),
        ("broken", False),
    ]
    assert "idle - 0/1 tried x 0/1" in say("grade", "idle", "tried")
