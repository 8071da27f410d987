"""No false alarm: each of the four usual algorithms keeps every promise."""

from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES
from support import CORPUS

pytestmark = pytest.mark.slow
SOUND = Path(__file__).with_name("sound")


def assert_all_kept(lab, name, **rate):
    verdicts = list(Audit(SOUND / f"{name}.py", **rate).run(lab))
    assert [(v.name, v.detail) for v in verdicts if v.verdict != "kept"] == []
    assert [v.name for v in verdicts] == [name for name in PROMISES if name != "retune" or not rate]


@pytest.mark.parametrize("name", ["token_bucket", "gcra", "sliding_log", "sliding_counter"])
def test_a_sound_limiter_keeps_every_promise(lab, name):
    assert_all_kept(lab, name)


@pytest.mark.parametrize(
    ("name", "limit", "period"),
    [("token_bucket", 1, 1), ("gcra", 7, 13), ("sliding_log", 2, 86400)],
)
def test_it_does_so_at_a_teams_own_rate(lab, name, limit, period):
    assert_all_kept(lab, name, limit=limit, period=period)


@pytest.mark.parametrize(("limit", "period"), [(9, 60), (20, 60), (6, 1)])
@pytest.mark.parametrize("promise", ["basics", "race", "shared", "skew", "restart"])
def test_a_time_that_is_stored_to_14_digits_costs_no_token(lab, promise, limit, period):
    answer = CORPUS / "double_spend/time_in_fourteen_digits.py"
    [found] = Audit(answer, limit=limit, period=period).run(lab, replay=promise)
    assert found.verdict == "kept", found.detail


@pytest.mark.parametrize("limit", [40, 300])
@pytest.mark.parametrize(
    ("answer", "verdict"),
    [
        ("same_instant/capped_list.py", "kept"),
        ("forgotten_window/old_windows_are_kept.py", "broken"),
    ],
)
def test_a_log_may_grow_to_the_limit_but_no_further(lab, answer, verdict, limit):
    [found] = Audit(CORPUS / answer, limit=limit, period=60).run(lab, replay="expiry")
    assert found.verdict == verdict, found.detail
