"""The learner's loop, in a folder outside the checkout."""

import os
import shutil

import pytest

from learner import say, solve
from ratetraps.course import exercises, progress
from ratetraps.course.starters import starter
from ratetraps.course.traps import all_traps, find_trap
from support import PYTEST, ROOT, flat, run
from terminal import Terminal

ONE, TWO = find_trap("1"), find_trap("2")


@pytest.mark.slow
def test_the_whole_loop(home):
    assert "ratetraps init" in say()
    for command in (["check"], ["check", 2], ["watch"], ["reset", 2]):
        assert "run `ratetraps init`" in say(*command, status=2)
    assert "Next: trap 1" in say("init")
    assert "ratetraps list" in say("hint", 99, status=2)

    answer = exercises.path_of(ONE)
    assert "Check your answer: ratetraps check 1" in answer.read_text()
    assert "20 requests were admitted within 1 s, from 0:59 to 1:00" in say("check", status=1)
    assert [say("hint", "trap1").count("Hint ") for _ in range(4)] == [1, 2, 3, 3]
    assert "elapsed x rate" not in say("lesson", "01")
    assert "elapsed x rate" in say("lesson", 1, "--answers")
    assert "+ if tokens < 1:" in say("solution", "window_edge")

    answer.write_bytes(b"\xef\xbb\xbf" + ONE.fixed.read_bytes().replace(b"\n", b"\r\n"))
    assert "Next: trap 2" in say("check", 1)
    assert "+* 1 window edge" in say("list")

    mine = answer.read_bytes() + b"# edited\r\n"
    answer.write_bytes(mine)
    assert "~* 1 window edge" in say("list")

    exercises.path_of(TWO).unlink()
    assert "Wrote 1 new" in say("init")
    assert answer.read_bytes() == mine

    say("reset", 1)
    solve(ONE)
    say("reset", 1)
    say("reset", 1)
    assert answer.read_bytes() == starter(ONE)
    backups = [path.read_bytes() for path in sorted(home.glob("exercises/backups/*"))]
    assert backups == [mine, ONE.fixed.read_bytes()]


@pytest.mark.slow
def test_commands_also_work_from_inside_the_exercises_folder(home, monkeypatch):
    exercises.init()
    solve(ONE)
    monkeypatch.chdir("exercises")
    assert "Trap 1 is solved" in say("check", 1)


@pytest.mark.slow
def test_checking_another_file_records_nothing(home):
    exercises.init()
    say("check", 1, ONE.fixed)
    say("check", shutil.copy(ONE.fixed, exercises.path_of(ONE).name))
    assert "0 of" in say()


@pytest.mark.parametrize(
    "damage", [b"", b'{"version": 1, "sol', b"\xff\xfe\x00", b"[]", b'{"version": 1, "solved": 3}']
)
@pytest.mark.slow
def test_a_damaged_progress_file_is_rebuilt_from_the_answers(home, damage):
    exercises.init()
    solve(ONE)
    exercises.path_of(TWO).write_text("def allow(*args): return True")
    (home / "exercises/.progress.json").write_bytes(damage)
    listed = say("list")
    assert "+* 1 window edge" in listed
    assert "~* 2 double spend" in listed


@pytest.mark.parametrize("writes", [0, 1])
def test_an_interrupted_reset_loses_nothing(home, monkeypatch, writes):
    exercises.init()
    solve(ONE)
    allowed = iter(range(writes))

    def interrupt(descriptor):
        if next(allowed, None) is None:
            raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        exercises.reset(ONE)
    assert exercises.path_of(ONE).read_bytes() == ONE.fixed.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("kata", all_traps(), ids=lambda trap: trap.name)
def test_an_untouched_exercise_fails(home, lab, kata):
    exercises.init()
    [verdict] = kata.grade(lab, exercises.answer_to(kata), replay=kata.promise)
    assert verdict.verdict == "broken"


@pytest.mark.slow
@pytest.mark.parametrize("number", ["4", "21", "29"], ids=["common", "own", "added to"])
def test_the_fix_passes_as_an_answer_with_each_kind_of_promise(home, lab, number):
    exercises.init()
    solve(kata := find_trap(number))
    assert {verdict.verdict for verdict in progress.grade_and_record(lab, kata)} == {"kept"}
    assert progress.read().is_solved(kata)


@pytest.mark.slow
def test_pytest_grades_an_exercise_by_the_same_rule(home):
    def pytest_status():
        options = ["-k", "trap2", "--impl", "exercise"]
        return run(PYTEST, ROOT / "traps", *options, cwd=home).returncode

    assert pytest_status() == 1
    exercises.init()
    # A fixed window has no race, and fails only the promise that trap 1 taught.
    for source, status in [(TWO.buggy, 1), (ONE.buggy, 1), (TWO.fixed, 0)]:
        shutil.copy(source, exercises.path_of(TWO))
        say("check", 2, status=status)
        assert pytest_status() == status


@pytest.mark.slow
def test_watch(home):
    exercises.init()
    with Terminal("watch", cwd=home) as terminal:
        terminal.wait_for("20 requests were admitted", "q quit")
        terminal.press("h")
        terminal.wait_for("Hint 1 of 3")

        exercises.path_of(ONE).write_text("def allow(:")
        terminal.wait_for("line 1: SyntaxError", "q quit")

        # As vim does: move the file away, and rename a new one into its place.
        shutil.copy(ONE.fixed, home / "exercises/4913")
        exercises.path_of(ONE).rename(home / "exercises/old~")
        (home / "exercises/4913").rename(exercises.path_of(ONE))
        terminal.wait_for("Trap 1 is solved", "Next: trap 2", "q quit")
        terminal.press("c")
        terminal.wait_for("2 requests arrived", "q quit")

        terminal.press("n")
        terminal.wait_for("40 requests were admitted", "q quit")
        terminal.press("q")
        assert terminal.exit_status() == 0
    assert "1 of" in say()


def test_play_a_race_with_undo(home):
    with Terminal("play", "2", cwd=home) as terminal:
        terminal.wait_for("Goal: Ana has 1 token", "A next HMGET", "Redis bucket:ana = tokens ~1")
        terminal.press("aab")
        terminal.wait_for("The promise held this time")
        terminal.press("uu")
        terminal.wait_for("A next MULTI; HSET", "B next HMGET")
        terminal.press("bab")
        terminal.wait_for("You win: 2 requests were admitted")
        terminal.press("q")
        assert terminal.exit_status() == 0


@pytest.mark.parametrize(
    ("side", "ending"), [("buggy", "You win: count:ana has no TTL"), ("fixed", "cannot break it")]
)
@pytest.mark.slow
def test_play_a_crash(home, side, ending):
    with Terminal("play", "5", "--impl", side, cwd=home) as terminal:
        terminal.wait_for("k kill")
        terminal.press("akab")
        terminal.wait_for(ending)


def test_play_a_lost_reply_with_each_servers_line_in_view(home):
    with Terminal("play", "16", cwd=home) as terminal:
        terminal.wait_for("l lose a reply", "return bool(redis.eval(SPEND")
        terminal.press("laab")
        terminal.wait_for("You win: 2 requests cost 3 tokens")


def test_play_says_which_traps_it_is_for(home):
    assert "order and crashes: 2, 5, 16, 21, 29" in say("play", 1, status=2)


def test_an_exercise_under_another_releases_header_is_not_started_and_is_backed_up(home):
    exercises.init()
    old = b"# Trap 2: double spend\n# Goal: other words.\n\n" + TWO.buggy.read_bytes()
    exercises.path_of(TWO).write_bytes(old)
    assert not exercises.is_touched(TWO)
    assert exercises.reset(TWO).read_bytes() == old
    assert "the threads or tasks of one server" in flat(
        exercises.path_of(TWO).read_text().replace("#", "")
    )
