"""The promises, against faults from public reports.

Each file in reported/ is written from a report's description, and is not that project's code. Its
docstring starts with "Breaks PROMISE:", which is what is checked.
"""

import ast
import re
from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES

REPORTED = sorted(Path(__file__).with_name("reported").glob("*.py"))
# An exception breaks any promise, so a typo in a file would pass for the fault that it is about.
ERRORS = {"error_reaches_the_page": "ConnectionError", "script_loaded_at_start": "NoScriptError"}


def broken_by(path):
    docstring = ast.get_docstring(ast.parse(path.read_bytes()))
    claim = re.match(r"Breaks ([\w-]+): .*\nhttps://\S+$", docstring, re.DOTALL)
    assert claim, f"{path.name} must name its promise first, and its report last"
    return claim[1]


@pytest.mark.parametrize("path", REPORTED, ids=lambda path: path.stem)
def test_a_reported_fault_is_caught_by_its_promise(lab, path):
    [verdict] = Audit(path).run(lab, replay=broken_by(path))
    assert verdict.verdict == "broken", verdict.detail
    raised = re.search(r"line \d+: (?:[\w.]+\.)?(\w+)", verdict.detail)
    assert (raised and raised[1]) == ERRORS.get(path.stem), verdict.detail


def test_every_promise_has_a_reported_fault():
    assert {broken_by(path) for path in REPORTED} == set(PROMISES)
