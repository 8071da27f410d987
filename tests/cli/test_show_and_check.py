import json
import re

import pytest

from ratetraps.course.traps import find_trap
from support import flat, ratetraps

TRAP = find_trap("2")


def test_show_is_red_then_green_in_80_plain_columns():
    result = ratetraps("show", "double_spend")
    assert result.returncode == 0
    assert re.search(r"(?s)buggy.py\n  race +BROKEN.*server B.*fixed.py.*race +kept", result.stdout)
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert "\x1b" not in result.stdout


@pytest.mark.slow
def test_show_says_so_if_a_test_misses_the_bug():
    result = ratetraps("show", 1, "--replay", "edge:search.1")
    assert result.returncode == 1
    assert "buggy.py should break edge, but these tests do not show its bug" in flat(result.stdout)


@pytest.mark.slow
def test_colour_can_be_forced_and_refused():
    red = re.compile(r"\x1b\[[\d;]*31m")
    assert red.search(ratetraps("show", 3, FORCE_COLOR="1", TERM="xterm").stdout)
    assert not red.search(ratetraps("show", 3, FORCE_COLOR="1", TERM="xterm", NO_COLOR="1").stdout)


@pytest.mark.parametrize(
    ("path", "status", "race"),
    [(TRAP.fixed, 0, "kept"), (TRAP.buggy, 1, "broken"), ("missing.py", 2, "unknown")],
    ids=["kept", "broken", "unknown"],
)
@pytest.mark.slow
def test_check_as_json(backend, path, status, race):
    result = ratetraps("check", 2, path, "--json")
    report = json.loads(result.stdout)
    assert (result.returncode, report["backend"]) == (status, backend.name)
    verdicts = {promise["name"]: promise["verdict"] for promise in report["promises"]}
    assert (list(verdicts), verdicts["race"]) == (["basics", "race", "edge"], race)


@pytest.mark.slow
def test_the_replay_string_gives_the_same_timeline():
    first = json.loads(ratetraps("show", 2, "--json").stdout)["traps"][0]["buggy"]
    again = ratetraps("check", 2, TRAP.buggy, "--json", "--replay", first["replay"])
    assert json.loads(again.stdout)["promises"] == [first]


def test_what_a_file_prints_stays_text(write):
    path = write(r"""
        def allow(redis, user, limit, period):
            print("\x1b[2J[bold]hello")
            return True
    """)
    assert r"says: \x1b[2J[bold]hello" in ratetraps("check", 2, path).stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["show", "99"], "there is no trap '99'"),
        (["show", "2", "--backend", "cloud"], "choose from auto, docker, local, fake"),
        (["show", "2", "--replay", "nonsense"], "a replay string starts with"),
        (["check", "2", TRAP.fixed, "--replay", "race:99"], "race has no test '99'"),
        (["check", "2", TRAP.fixed, "--replay", "race:a_name"], "examples are race:0"),
        (["check", "2", TRAP.fixed, "--replay", "race:0.abba"], "'abba' in place of an order"),
        (["check", "2", TRAP.folder], "Is a directory"),
    ],
)
def test_bad_input_names_its_cause(args, message):
    result = ratetraps(*args)
    assert result.returncode == 2
    assert message in flat(result.stdout + result.stderr)
    assert "Traceback" not in result.stderr
