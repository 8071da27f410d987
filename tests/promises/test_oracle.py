"""The mutation benchmark's oracle, at a few small settings."""

import pytest

from benchmarks.mutation.operators import REFILL, original
from benchmarks.mutation.oracle import find_fault

SETTINGS = [(1, 60), (10, 60)]


@pytest.mark.parametrize("limiter", REFILL)
def test_the_oracle_accepts_a_sound_limiter(limiter):
    assert find_fault(original(limiter), SETTINGS) is None


@pytest.mark.parametrize(
    ("limiter", "old", "new", "fault"),
    [
        ("sliding_log", ">= limit", "> limit", "got 2 of a burst"),
        ("sliding_log", "period * 1000", "period * 2000", "a refusal has no reason"),
        ("token_bucket", "+ earned", "+ earned * 1.11", "an interval has more than"),
        ("token_bucket", "'PEXPIRE'", "'EXPIRE'", "data is left"),
        ("gcra", "due:{user}", "due", "with 0 admitted"),
        ("gcra", "math.ceil", "math.round", "LuaError"),
    ],
)
def test_the_oracle_names_a_plain_fault(limiter, old, new, fault):
    assert fault in find_fault(original(limiter).replace(old, new), SETTINGS)
