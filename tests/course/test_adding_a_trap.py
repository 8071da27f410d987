"""The worked example of docs/adding-a-trap.md, followed in a copy of the repository."""

import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from ratetraps.course import traps
from ratetraps.course.exercise import CourseError
from support import ROOT, run


@pytest.mark.slow
def test_the_worked_example(tmp_path):
    for folder in ("shared", "traps", "tools", "docs"):
        shutil.copytree(
            ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("__pycache__")
        )
    for file in ("conftest.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, tmp_path)
    blocks = re.findall(r"(?s)```console\n(.*?)```", (ROOT / "docs/adding-a-trap.md").read_text())
    script = re.sub(r"(?m)^\$ ", "", "".join(blocks))
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = run(
        ["bash", "-ec", script], cwd=tmp_path, PATH=path, PYTHONPATH=str(tmp_path / "shared")
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "2 passed" in result.stdout
    assert "2 xfailed" in result.stdout

    lesson = (tmp_path / "traps/trap90_wrong_unit/README.md").read_text()
    assert lesson.startswith("# Trap 90: wrong unit")
    assert "EXPIRE bucket:ana 60000" in lesson
    assert "ratetraps show 90" in lesson
    assert re.findall(r"(Previous|Next): \[trap (\d+)", lesson) == [
        ("Previous", traps.all_traps()[-1].label)
    ]
    assert all(
        "wrong unit" in (tmp_path / page).read_text() for page in ("README.md", "docs/revision.md")
    )

    settings = tmp_path / "traps/trap90_wrong_unit/trap.toml"
    settings.write_text(settings.read_text().replace('"expiry"', '"race"'))
    command = [sys.executable, "-m", "pytest", "-k", "trap90 and buggy and not grading_rule"]
    result = run(command, cwd=tmp_path, PYTHONPATH=str(tmp_path / "shared"))
    assert result.returncode == 1
    assert "trap.toml says the bug breaks race" in result.stdout


@pytest.mark.parametrize(
    ("spoil", "problem"),
    [
        (lambda folder: (folder / "buggy.py").unlink(), "has no buggy.py"),
        (
            lambda folder: (folder / "trap.toml").write_text("title = 'x'"),
            "trap.toml: missing .* 'bug'",
        ),
        (
            lambda folder: shutil.copytree(folder, folder.with_name("trap06_copy")),
            "the same number",
        ),
    ],
    ids=["a missing file", "a missing field", "a number that is taken"],
)
def test_a_folder_that_is_not_whole_says_what_it_lacks(tmp_path, monkeypatch, spoil, problem):
    spoil(shutil.copytree(traps.find_trap("6").folder, tmp_path / "trap06_missing_expiry"))
    monkeypatch.setattr(traps, "TRAPS", tmp_path)
    with pytest.raises(CourseError, match=problem):
        traps.find_trap("6")
