import re
import shutil

import pytest

from support import PYTEST, ROOT, run


@pytest.mark.parametrize("digits", ["1", "01"])
def test_k_selects_one_trap_only(digits):
    listing = run(PYTEST, "-k", f"trap{digits}", "--collect-only", "-q").stdout
    assert set(re.findall(r"^(\S+)/\w+\.py::", listing, re.M)) == {"traps/trap01_window_edge"}


@pytest.mark.parametrize(
    ("options", "status", "ending"),
    [
        ([], 0, "2 passed.*2 xfailed"),
        pytest.param(["-n", "2"], 0, "2 passed.*2 xfailed", marks=pytest.mark.slow),
        (["--impl", "buggy"], 1, "2 failed"),
        pytest.param(["--impl", "fixed"], 0, "2 passed", marks=pytest.mark.slow),
    ],
)
def test_red_and_green(backend, options, status, ending):
    result = run(PYTEST, "-k", "trap2", *options)
    assert result.returncode == status
    assert re.search(ending, result.stdout.splitlines()[-1])
    assert f"backend: {backend.name}" in result.stdout
    assert result.stdout.count("server B") == ("fixed" not in options)


@pytest.mark.slow
def test_a_run_of_many_traps_does_not_end_in_their_timelines():
    result = run(PYTEST, "-k", "(trap1 or trap2 or trap3 or trap5) and buggy", "traps")
    assert "8 xfailed" in result.stdout
    assert "BROKEN" not in result.stdout


@pytest.mark.parametrize(
    "bug",
    [
        "def allow(:",
        "def allow(redis, user, limit, period): 1 / 0",
        (ROOT / "traps/trap02_double_spend/fixed.py").read_text(),
    ],
    ids=["syntax error", "exception", "no bug"],
)
@pytest.mark.slow
def test_only_the_right_bug_counts_as_red(tmp_path, bug):
    folder = shutil.copytree(ROOT / "traps/trap02_double_spend", tmp_path / "traps/trap02_copy")
    for name in ("conftest.py", "pyproject.toml"):
        shutil.copy(ROOT / name, tmp_path)
    (folder / "buggy.py").write_text(bug)
    result = run(PYTEST, "-k", "trap2 and buggy", cwd=tmp_path)
    assert result.returncode == 1
    assert "ratetraps/lab" not in result.stdout
