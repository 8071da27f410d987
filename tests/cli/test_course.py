"""The files in exercises/ are the course: a subset, either language, and what was stored before."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from learner import say, solve
from ratetraps.course import exercises, progress
from ratetraps.course.exercise import CourseError
from ratetraps.course.starters import NODE_FILES, starter
from ratetraps.course.traps import all_traps, find_trap
from support import ROOT
from terminal import Terminal

ONE, TWO, FIVE = map(find_trap, "125")
TWO_TS = find_trap("2", "ts")


def files():
    return sorted(path.name for path in Path("exercises").glob("[!.]*"))


def save(exercise, content, at):
    exercises.path_of(exercise).write_bytes(content)
    os.utime(exercises.path_of(exercise), (at, at))


def test_a_bad_name_writes_nothing(home):
    with pytest.raises(CourseError, match="no trap '99'"):
        exercises.init(["2", "99"])
    assert list(home.iterdir()) == []


@pytest.mark.slow
def test_a_subset_is_the_course(home):
    assert "0 of 3 solved. Next: trap 2" in say("init", 15, 2, 5)
    assert "window edge" not in say("list")
    assert "run `ratetraps init 7`" in say("check", 7, status=2)
    solve(TWO)
    assert "1 of 3 solved. Next: trap 5" in say("check")
    assert FIVE.hints[0] in say("hint")
    assert "Wrote 1 new exercise in exercises/ 1 of 4 solved" in say("init", 7, 2)
    assert "say which exercise" in say("reset", status=2)
    with Terminal("watch", cwd=home) as terminal:
        terminal.wait_for("has no TTL", "1 of 4 solved", "q quit")
        solve(FIVE)
        terminal.wait_for("Next: trap 7", "2 of 4 solved")


def test_a_later_init_follows_the_language_and_keeps_package_json(home):
    exercises.init(["2"], "ts")
    assert files() == ["package.json", "trap02_double_spend.ts", "tsconfig.json"]
    Path("exercises/package.json").write_text("{}")
    exercises.init()
    assert exercises.course() == all_traps("ts")
    assert Path("exercises/package.json").read_text() == "{}"
    assert not any(map(exercises.is_touched, exercises.course()))


def test_the_learners_packages_have_the_projects_bounds():
    ours, theirs = (json.loads(p.read_text()) for p in (ROOT / "package.json", NODE_FILES[0]))
    for group in ("dependencies", "devDependencies"):
        assert theirs[group].items() <= ours[group].items()


def test_of_two_languages_the_file_that_was_worked_on_last_counts(home):
    exercises.init(["2", "5"])
    exercises.init(["2", "5"], "ts")
    for exercise in exercises.found_in(Path("exercises")):
        save(exercise, starter(exercise), at=2 if exercise.language == "ts" else 1)
    save(TWO, b"# mine", at=1)
    assert [exercise.language for exercise in exercises.course()] == ["py", "ts"]
    save(TWO_TS, b"// mine", at=3)
    assert exercises.find("2") == TWO_TS
    assert exercises.find("2.py") == TWO
    save(TWO, b"# mine again", at=4)
    assert exercises.find("2") == TWO


@pytest.mark.slow
def test_each_language_keeps_its_own_answers_and_progress(home, node_packages):
    (home / "node_modules").symlink_to(ROOT / "node_modules")
    say("init", 2)
    solve(TWO)
    say("check")
    assert "1 of 1 solved" in say("init", 2, "--lang", "ts")
    save(TWO_TS, TWO_TS.buggy.read_bytes() + b"// not yet\n", at=2**32)
    assert "same time ts started" in say("list")
    assert "trap02_double_spend.ts" in say("check", status=1)
    assert "`reset 2.py` or `reset 2.ts`" in say("reset", 2, status=2)
    assert "backups/trap02_double_spend.1.ts" in say("reset", "2.ts")
    assert "same time py solved" in say("list")
    assert exercises.path_of(TWO).read_bytes() == TWO.fixed.read_bytes()


@pytest.mark.slow
def test_one_npm_install_is_all_the_set_up_for_typescript(home, node_packages):
    assert "run npm install in exercises/" in say("init", "--lang", "ts")
    assert "npm install" in say("check", 2, status=2)
    say("build", "token-bucket")
    subprocess.run(["npm", "install", "--no-audit"], cwd="exercises", check=True)
    subprocess.run(["node_modules/.bin/tsc"], cwd="exercises", check=True)  # as an editor does
    assert "npm install" not in say()
    assert "2 requests arrived" in say("check", 2, status=1)
    assert "+++ fixed.ts" in say("solution", 2)
    assert "exercises/trap02_double_spend.ts" in say("lesson", 2)
    assert "build_token_bucket.ts stage 1" in say("build", "token-bucket", status=1)
    solve(TWO_TS)
    assert "Trap 2 is solved" in say("check", 2)
    with Terminal("play", "2", cwd=home) as terminal:
        terminal.wait_for("buggy.ts", "k kill")


@pytest.mark.slow
def test_a_typescript_file_is_checked_without_any_exercises(home, node_packages):
    (home / "node_modules").symlink_to(ROOT / "node_modules")
    shutil.copy(TWO_TS.buggy, "mine.ts")
    assert "2 requests arrived" in say("check", 2, "mine.ts", status=1)
    assert not Path("exercises").exists()


@pytest.mark.slow
def test_a_python_learner_needs_no_node(home):
    (home / "bin").mkdir()
    for program in filter(None, map(shutil.which, ["redis-server", "valkey-server"])):
        (home / "bin" / Path(program).name).symlink_to(program)
    say("init", 2, "sliding-log", PATH=str(home / "bin"))
    assert "2 requests arrived" in say("check", status=1, PATH=str(home / "bin"))
    assert files() == ["build_sliding_log.py", "trap02_double_spend.py"]


def test_a_folder_made_by_the_first_release_opens_whole(home):
    shutil.copytree(Path(__file__).with_name("made_by_cb0c67c"), "exercises")
    answers = {path: path.read_bytes() for path in Path("exercises").rglob("*.py")}
    assert "solved * 2 double spend Requests at the same time started * 3 per-server count" in say(
        "list"
    )
    assert "Hint 3 of 3" in say("hint")
    exercises.init()
    state = progress.read()
    assert state.is_solved(ONE)
    assert state.hints == {"trap01_window_edge": 1, "trap02_double_spend": 3}
    assert {path: path.read_bytes() for path in answers} == answers
    assert exercises.reset(TWO).name == "trap02_double_spend.2.py"


def test_a_starter_that_an_editor_saved_in_its_own_way_is_not_started(home):
    exercises.init(["2"])
    exercises.path_of(TWO).write_bytes(b"\xef\xbb\xbf" + starter(TWO).replace(b"\n", b" \r\n")[:-3])
    assert not exercises.is_touched(TWO)


def test_updates_of_the_progress_that_run_at_once_are_all_kept(home):
    def count_one(_):
        with progress.updating() as state:
            state.hints["n"] = state.hints.get("n", 0) + 1

    exercises.init(["2"])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count_one, range(24)))
    assert progress.read().hints == {"n": 24}


@pytest.mark.slow
def test_a_passing_check_passes_in_a_folder_that_cannot_be_written(home):
    exercises.init(["2", "5"])
    solve(TWO)
    Path("exercises").chmod(0o555)
    said = say("check", 2, obey_permissions=True)
    assert "not saved. exercises/.progress.json: Permission denied" in said
    assert "1 of 2 solved" in said
    assert "Hint 1" in say("hint", 5, obey_permissions=True)
    assert "Permission denied" in say("reset", 2, status=2, obey_permissions=True)
    assert not Path("exercises/.progress.json").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "status", "text"),
    [
        (["lesson", 2, "--answers"], 0, "* Django"),
        (["check", 1, "zoé.py"], 1, "zo\\xe9"),
        (["grade", "."], 0, "mes \\xe9tudes - 0/1"),
    ],
)
def test_an_ascii_locale_gives_no_traceback(home, command, status, text):
    exercises.init(["1"])
    Path("zoé.py").write_text("def allow(*args): raise ValueError('zoé')", encoding="utf-8")
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    said = say(*command, status=status, **ascii_only)
    assert text in said
    assert "Traceback" not in said


@pytest.mark.slow
def test_watch_checks_whichever_exercise_is_saved(home):
    exercises.init(["3", "5"])
    with Terminal("watch", cwd=home) as terminal:
        terminal.wait_for("shared BROKEN", "q quit")
        with exercises.path_of(find_trap("5")).open("a") as file:
            file.write("# saved\n")
        terminal.wait_for("crash BROKEN", "Edit and save exercises/trap05")


@pytest.mark.slow
def test_watch_fits_a_small_terminal_and_its_keys_outlive_the_pager(home, monkeypatch):
    # This pager marks what it was given, and leaves the terminal in line mode.
    monkeypatch.setenv("PAGER", "sh -c 'sed -n \"1,6s/^/paged: /p\"; stty icanon </dev/tty'")
    exercises.init(["13"])
    with Terminal("watch", cwd=home, rows=24) as terminal:
        terminal.wait_for("q quit")
        terminal.wait_for("trap 13", "> 1:00 ana is admitted", "edge BROKEN")
        terminal.press("l")
        terminal.wait_for("paged: Trap 13: forgotten window")
        terminal.press("t")
        terminal.wait_for("paged: basics kept")
        terminal.wait_for("q quit")
        terminal.press("q")
        assert terminal.exit_status() == 0


@pytest.mark.slow
def test_show_follows_the_language_of_the_exercises(home, node_packages):
    exercises.init(["2"], "ts")
    assert "buggy.ts" in say("show", 2, "--replay", "race:0")
