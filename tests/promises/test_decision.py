"""What `allow` may return."""

import pytest

from ratetraps.lab import CannotJudge
from ratetraps.subject.decision import Decision

TYPES = """
import collections, dataclasses
Pair = collections.namedtuple("Pair", "allowed wait")
Plain = dataclasses.make_dataclass("Plain", ["allowed"])
Truthful = dataclasses.make_dataclass("Truthful", ["ok"], namespace={"__bool__": lambda s: s.ok})
def allow(redis, expression): return eval(expression)
"""


@pytest.fixture
def decide(lab, program):
    return lambda expression: Decision.of(lab.server(program(TYPES)).start("allow", expression))


@pytest.mark.parametrize(
    ("expression", "decision"),
    [
        *((text, Decision(True)) for text in ["True", "1", "b'OK'", "Truthful(True)", "(1, None)"]),
        *((text, Decision(False)) for text in ["False", "0", "None", "Truthful(False)"]),
        ("(False, 6)", Decision(False, 6)),
        ("[0, 1.5]", Decision(False, 1.5)),
        ("Pair(True, 0)", Decision(True, 0)),
    ],
)
def test_a_clear_result_is_read(decide, expression, decision):
    assert decide(expression) == decision


@pytest.mark.parametrize(
    ("expression", "shown"),
    [
        ("Plain(False)", "<Plain>"),
        ("{'allowed': False}", '{"allowed": false}'),
        ("(6, False)", "[6, false]"),
        ("(0, False)", "[0, false]"),
        ("(False, 6, 0)", "[false, 6, 0]"),
        ("[0]", "[0]"),
        ("b'0'", '"0"'),
    ],
)
def test_an_ambiguous_result_is_named_with_what_to_return(decide, expression, shown):
    with pytest.raises(CannotJudge, match=r"\(admitted, retry_after\)") as error:
        decide(expression)
    assert f"the result {shown} is ambiguous" in str(error.value)
