"""The promises, against faults from public reports.

Each file in reported/ is written from a report's description, and is not that project's code. Its
docstring starts with "Breaks PROMISE (RULE):", which is what is checked.
"""

import ast
import re
from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES
from support import broken_by, claim, found

REPORTED = sorted(Path(__file__).with_name("reported").glob("*.py"))


@pytest.mark.parametrize("path", REPORTED, ids=lambda path: path.stem)
def test_a_reported_fault_is_caught_by_its_promise(lab, path):
    [verdict] = Audit(path).run(lab, replay=broken_by(path))
    assert found(verdict) == claim(path), verdict.detail
    docstring = ast.get_docstring(ast.parse(path.read_bytes()))
    assert re.search(r"\nhttps://\S+$", docstring), "its last line must be the report's URL"


def test_every_promise_has_a_reported_fault():
    assert {broken_by(path) for path in REPORTED} == set(PROMISES)
