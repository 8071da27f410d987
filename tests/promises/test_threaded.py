"""Limiters whose requests share a process. Each file's docstring says what it must get."""

from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from support import broken_by, claim, found

FOLDER = Path(__file__).with_name("threaded")
FILES = [path for path in sorted(FOLDER.glob("*.py")) if path.stem != "bucket"]


@pytest.mark.parametrize("path", [p for p in FILES if broken_by(p)], ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_fault_inside_one_process_is_found_the_same_way_each_time(lab, path):
    [first] = Audit(path).run(lab, replay=broken_by(path))
    [again] = Audit(path).run(lab, replay=first.replay)
    assert found(first) == claim(path), first.detail
    assert first == again
    assert any(row.column not in ("A", None) for row in first.trace), "a second request in A"


@pytest.mark.parametrize("path", [p for p in FILES if not broken_by(p)], ids=lambda path: path.stem)
@pytest.mark.parametrize("promise", ["race", "stall", pytest.param(None, marks=pytest.mark.slow)])
def test_a_sound_one_keeps_its_promises(lab, path, promise):
    verdicts = Audit(path).run(lab, replay=promise)
    assert [(v.name, v.detail) for v in verdicts if v.verdict != "kept"] == []


def test_a_deadlock_is_reported_with_its_line(lab):
    [verdict] = Audit(FOLDER / "locks_in_both_orders.py").run(lab, replay="race")
    assert "locks_in_both_orders.py, line 16: deadlock" in verdict.detail
