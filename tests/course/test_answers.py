"""The grader, against the answers in tests/corpus.

An answer's docstring, or in TypeScript its first comment, starts with "Sound:" or with
"Breaks PROMISE (RULE):". Both are checked, so an answer with a typo, which would raise, cannot pass
for the fault that it is about.
"""

import ast

import pytest

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.traps import all_traps
from ratetraps.search import shrink
from support import CORPUS, broken_by, claim, found

TRAPS = [pytest.param(trap, id=trap.name) for trap in all_traps()]
ANSWERS = [
    pytest.param(trap, path, id=f"{trap.name}-{path.name}")
    for language in LANGUAGES
    for trap in all_traps(language)
    for path in sorted((CORPUS / trap.name).glob(f"*.{language}"))
]


@pytest.mark.slow
@pytest.mark.parametrize(("kata", "path"), ANSWERS)
def test_answer_gets_the_verdict_that_it_claims(request, monkeypatch, lab, kata, path):
    monkeypatch.setattr(shrink, "MAX_EFFORT", 1000)  # more would change only the timeline
    if kata.language == "ts":
        request.getfixturevalue("node_packages")
    # A replay string with no scenario in it runs one whole promise.
    for verdict in kata.grade(lab, path, replay=broken_by(path)):
        assert found(verdict) == claim(path), verdict.detail


@pytest.mark.parametrize("kata", TRAPS)
def test_each_trap_has_three_wrong_answers_and_two_sound_ones(kata):
    claims = [broken_by(path) for path in (CORPUS / kata.name).glob("*.py")]
    assert claims.count(None) >= 2
    assert len(claims) - claims.count(None) >= 3


@pytest.mark.parametrize("result", [True, False])
@pytest.mark.parametrize("kata", TRAPS)
@pytest.mark.slow
def test_a_constant_answer_fails(lab, kata, result, tmp_path):
    functions = [n.name for n in ast.parse(kata.fixed.read_bytes()).body if hasattr(n, "args")]
    path = tmp_path / "constant.py"
    path.write_text("".join(f"def {name}(*args): return {result}\n" for name in functions))
    assert any(verdict.verdict == "broken" for verdict in kata.grade(lab, path))


@pytest.mark.slow
@pytest.mark.parametrize("kata", TRAPS)
def test_each_fix_passes_the_whole_grading_rule(lab, kata):
    """In a run of the whole suite, a trap's own test gives its fix only the quick examples."""
    kata.require(kata.load(lab, kata.fixed))
