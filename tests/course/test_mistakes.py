"""A newcomer's Lua mistake is named with its line in the file, even when fail-open hides it."""

import pytest

from ratetraps.course.traps import find_trap


@pytest.mark.parametrize("name", ["double_spend", "lost_script"], ids=["raises", "fails open"])
@pytest.mark.parametrize(
    ("right", "wrong", "hint"),
    [
        ("tokens < 1", "tokens != 1", "~="),
        ("return 1", "return True", "true, false and nil"),
        ("then return 0", "then return False", "true, false and nil"),
        ("local now", "redis.log('x') local now", "redis.log(redis.LOG_NOTICE, x)"),
        ("tokens < 1", "tokens === 1", "no ==="),
        ("local now", "const now", "const and let"),
        ("return 1", "return null", "true, false and nil"),
        ("local now", "now", "`local`"),
        ("tokens < 1", "tokens < ARGV[1]", "tonumber()"),
        ("(bucket[1] or limit)", "bucket[1]", "false in Lua"),
        ("'EXPIRE', KEYS[1]", "'EXPIRE', KEYS[0]", "count from 1"),
    ],
)
def test_the_verdict_names_the_mistake(lab, write, name, right, wrong, hint):
    kata = find_trap(name)
    source = kata.fixed.read_text()
    line = source[: source.index(right)].count("\n") + 1
    [verdict] = kata.grade(lab, write(source.replace(right, wrong)), replay="basics")
    assert verdict.verdict == "broken"
    assert hint in verdict.detail
    if lab.backend.name != "fake":  # which does not always say where
        assert f"mine.py, line {line}: the script fails" in verdict.detail


def test_a_missing_key_count_is_named(lab, write):
    kata = find_trap("double_spend")
    path = write(kata.fixed.read_text().replace("SPEND, 1,", "SPEND,"))
    [verdict] = kata.grade(lab, path, replay="basics")
    assert "the number of keys" in verdict.detail


def test_an_error_that_the_limiter_means_as_a_refusal_is_no_mistake(lab, write):
    kata = find_trap("fail_closed")
    source = kata.fixed.read_text().replace("return 0", "error('over')")
    path = write(source.replace("return True", "return False"))
    [verdict] = kata.grade(lab, path, replay="basics")
    assert verdict.verdict == "kept"


def test_print_in_lua_is_pointed_to_the_log(real_lab, write):
    kata = find_trap("double_spend")
    path = write(kata.fixed.read_text().replace("if tokens", "print(tokens) if tokens"))
    [verdict] = kata.grade(real_lab, path, replay="basics")
    assert "redis.log(redis.LOG_NOTICE, x)" in verdict.detail


@pytest.mark.parametrize(
    ("caught", "has_hint"), [("ConnectionError", True), ("KeyError", False)], ids=str
)
def test_an_error_that_is_named_like_a_builtin_gets_its_full_name(lab, write, caught, has_hint):
    kata = find_trap("fail_closed")
    path = write(f"""
        def allow(redis, user, limit, period):
            try:
                return redis.incr(user) <= limit
            except {caught}:
                return True
    """)
    [verdict] = kata.grade(lab, path, replay="outage")
    assert "mine.py, line 3: redis.exceptions.ConnectionError: " in verdict.detail
    assert ("catches Python's own ConnectionError" in verdict.detail) == has_hint
