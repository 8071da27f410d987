"""The traps in TypeScript: choosing them, and finding their packages. .ci/run grades them."""

import re
import shutil
from pathlib import Path

import pytest

from ratetraps.course import traps
from ratetraps.course.exercise import CourseError
from ratetraps.course.traps import find_trap, require_tools
from ratetraps.lab import CannotJudge
from support import PYTEST, ROOT, ratetraps, run


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Trap 15, which imports ioredis, where no node_modules is above it."""
    monkeypatch.delenv("NODE_PATH", raising=False)
    monkeypatch.setattr(traps, "TRAPS", tmp_path / "site é/traps")
    shutil.copytree(ROOT / "traps/trap15_slow_redis", traps.TRAPS / "trap15_slow_redis")
    shutil.copy(ROOT / "traps/package.json", traps.TRAPS)
    (tmp_path / "mine/exercises").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "mine")
    return find_trap("15", "ts")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("packages", "here"), [("exercises", "."), (".", "."), ("exercises", "exercises")]
)
def test_a_trap_borrows_the_learner_s_packages(
    node_packages, lab, installed, monkeypatch, packages, here
):
    Path(packages, "node_modules").symlink_to(ROOT / "node_modules")
    monkeypatch.chdir(here)
    require_tools("ts")
    [verdict] = installed.grade(lab, installed.fixed, replay="stall:0")
    assert verdict.verdict == "kept", verdict.detail


def test_what_is_missing_is_said_once_and_never_for_python(node_packages, installed, monkeypatch):
    with pytest.raises(CourseError, match="run `npm install`"):
        require_tools("ts")
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CannotJudge, match=r"needs Node\.js"):
        require_tools("ts")
    require_tools("py")


@pytest.mark.slow
def test_show_runs_the_typescript_and_names_its_line(node_packages):
    result = ratetraps("show", "4", "--lang", "ts")
    assert result.returncode == 0, result.stdout + result.stderr
    lines = find_trap("4", "ts").buggy.read_text().splitlines()
    assert "redis.eval" in lines[int(re.search(r"buggy\.ts,\s+line\s+(\d+)", result.stdout)[1]) - 1]


@pytest.mark.slow
def test_pytest_runs_the_typescript_and_deselects_a_trap_without_any(node_packages, tmp_path):
    for name in ("trap02_double_spend", "trap05_incr_expire_gap"):
        shutil.copytree(ROOT / "traps" / name, tmp_path / "traps" / name)
    for name in ("conftest.py", "pyproject.toml", "package.json"):
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "node_modules").symlink_to(ROOT / "node_modules")
    (tmp_path / "traps/trap05_incr_expire_gap/buggy.ts").unlink()
    (tmp_path / "traps/trap02_double_spend/buggy.py").write_text("not Python")
    result = run(PYTEST, "--lang", "ts", "-k", "buggy", cwd=tmp_path)
    assert result.returncode == 0, result.stdout
    assert "6 deselected, 2 xfailed" in result.stdout
