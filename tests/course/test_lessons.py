"""One README serves both languages, and each reads as a whole lesson."""

import re
from dataclasses import replace

import pytest

from ratetraps.course.exercise import LANGUAGES
from ratetraps.course.lessons import lesson_text
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.promises.registry import PROMISES

LESSONS = [
    pytest.param(trap, id=f"{trap.name}-{language}")
    for language in LANGUAGES
    for trap in all_traps(language)
]
SECTIONS = [
    "What happens",
    "Why",
    "The fix",
    "In an interview",
    "Check yourself",
    "Seen in the wild",
]
OF_THE_OTHER_LANGUAGE = {
    "py": r"```ts|await redis|=== |\.ts\b|In TypeScript",
    "ts": r"```python|\bdef |RedisError|logging\.|`(True|False|None|except)`|In TypeScript",
}


def with_folds_shut(text):
    return re.sub(r"(?s)<details>.*?</details>", "", text)


@pytest.mark.parametrize(("language", "text"), [("py", "a\nb\nz\n"), ("ts", "a\nc\nz\n")])
def test_a_passage_is_for_its_own_language_and_loses_its_label(tmp_path, language, text):
    (tmp_path / "README.md").write_text(
        "a\n<!-- only py -->\nb\n<!-- /only -->\n"
        "<!-- only ts -->\n**In TypeScript:** c\n<!-- /only -->\nz\n"
    )
    assert lesson_text(replace(find_trap("1", language), folder=tmp_path)) == text


@pytest.mark.parametrize("kata", LESSONS)
def test_a_lesson_is_short_and_folds_the_fix_away(kata):
    text = lesson_text(kata)
    assert re.findall(r"^## (.*)", text, re.M) == SECTIONS
    assert len(re.findall(rf"<!-- timeline {kata.number}\b", text)) == 1
    if kata.promise not in PROMISES:
        assert all(signature in text for signature in kata.signatures)
        assert "shared/ratetraps/limiter/" in text
    assert "```diff" in text
    assert "```diff" not in with_folds_shut(text)
    prose = re.sub(r"(?s)```.*?```|\(http\S+|<!--.*?-->", "", text)
    assert len(prose.split()) <= 600  # three minutes


@pytest.mark.parametrize("kata", LESSONS)
def test_a_lesson_and_its_hints_have_no_code_of_the_other_language(kata):
    text = "\n".join([lesson_text(kata), *kata.hints])
    if kata.name == "blocked_loop":  # the one whose Python awaits
        text = text.replace("await redis", "")
    assert not re.search(f"{OF_THE_OTHER_LANGUAGE[kata.language]}|<!-- /?only", text)


@pytest.mark.parametrize("kata", LESSONS)
def test_a_lesson_links_to_the_previous_and_the_next(kata):
    found = re.findall(r"(Previous|Next): \[.*?\]\(\.\./trap(\d+)", lesson_text(kata))
    due = {kata.number - 1: "Previous", kata.number + 1: "Next"}
    numbers = {trap.number for trap in all_traps()}
    assert found == [(word, f"{number:02}") for number, word in due.items() if number in numbers]


@pytest.mark.parametrize("language", LANGUAGES)
@pytest.mark.parametrize(
    ("name", "concept"),
    [
        ("window_edge", "token bucket"),
        ("double_spend", "script"),
        ("fail_closed", "fail open"),
        ("incr_expire_gap", "transaction"),
        ("slow_redis", "deadline"),
        ("double_charge", "idempotent"),
        ("cross_slot", "hash tag"),
        ("leaked_slot", "lease"),
        ("spoofed_client", "trusted proxy"),
        ("shared_key", "unambiguous"),
        ("stale_limit", "settings"),
        ("hot_key", "optimistic locking"),
    ],
)
def test_the_concept_is_defined_outside_the_folds(name, concept, language):
    assert f"**{concept}**" in with_folds_shut(lesson_text(find_trap(name, language)))
