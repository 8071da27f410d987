"""A slip that the failure itself does not show gets a hint, and other failures get none."""

import pytest

from ratetraps.course.traps import find_trap

AWAITED = "(await redis.eval(SPEND, 1, `bucket:${user}`, limit, period)) === 1"
UNAWAITED = "redis.eval(SPEND, 1, `bucket:${user}`, limit, period)"
SLIPS = [
    ("4", "outage", "except RedisError", "except redis.RedisError", "from redis import RedisError"),
    ("18", "alert", "logging.warning", "print", "logging.warning"),
    ("18.ts", "alert", "console.warn", "console.log", "console.warn"),
    ("2.ts", "basics", "await ", "", "Is an `await` missing?"),
    ("4.ts", "outage", AWAITED, UNAWAITED, "returns without `await`"),
    ("15.ts", "stall", "export function", "function", "only if it is exported"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("name", "promise", "right", "wrong", "hint"), SLIPS)
def test_a_slip_gets_its_hint(lab, write, node_packages, name, promise, right, wrong, hint):
    number, _, language = name.partition(".")
    kata = find_trap(number, language or "py")
    source = kata.fixed.read_text()
    assert right in source
    path = write(source.replace(right, wrong), f"mine.{kata.language}")
    [verdict] = kata.grade(lab, path, replay=promise)
    assert verdict.verdict == "broken"
    assert hint in verdict.detail.partition("Hint: ")[2]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fail_closed", "same_instant", "slow_redis", "silent_failure"])
@pytest.mark.parametrize("language", ["py", "ts"])
def test_a_trap_s_own_bug_is_no_slip(lab, node_packages, name, language):
    assert "Hint" not in find_trap(name, language).run_bug(lab).detail
