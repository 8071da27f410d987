"""The worked example of docs/adding-a-promise.md, followed in a copy of the package."""

import json
import re
import shutil

import pytest

from ratetraps.course.traps import find_trap
from support import RATETRAPS, ROOT, run

CHATTY = """
def allow(redis, user, limit):
    counts = [redis.get(f"{user}:{second}") for second in range(11)]
    return redis.incr(user) + sum(map(bool, counts)) <= limit
"""


@pytest.fixture
def audit(tmp_path):
    """Audits a file for the new promise alone."""
    for folder in ("shared", "traps"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=shutil.ignore_patterns("*.pyc"))
    promises = tmp_path / "shared/ratetraps/promises"
    page = (ROOT / "docs/adding-a-promise.md").read_text(encoding="utf-8")
    (promises / "few_steps.py").write_text(re.search(r"(?s)```python\n(.*?)```", page)[1])
    registry = (promises / "registry.py").read_text()
    (promises / "registry.py").write_text(registry.replace('"retune",', '"retune", "few-steps",'))

    def audit(path, *options):
        arguments = "audit", path, "--replay", "few-steps", *options
        return run(RATETRAPS, *arguments, cwd=tmp_path, PYTHONPATH=str(tmp_path / "shared"))

    return audit


@pytest.mark.slow
def test_one_file_and_one_line_are_enough(audit, write):
    assert audit(find_trap("double_spend").fixed).returncode == 0

    broken = audit(write(CHATTY))
    assert (broken.returncode, broken.stderr) == (1, "")
    assert "A request by ana took 12 steps. It may take at most 10." in broken.stdout

    [verdict] = json.loads(audit(write(CHATTY), "--json").stdout)["promises"]
    assert (verdict["rule"], verdict["replay"]) == ("at_most_ten_steps", "few-steps:0")
    assert verdict["example"] == "first_and_refused"
    assert verdict["advice"].startswith("While Redis works, one request sends at most 10")
