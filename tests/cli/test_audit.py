import json

import pytest

from ratetraps.course.traps import find_trap
from ratetraps.promises.registry import PROMISES
from ratetraps.testing import assert_keeps_promises
from support import flat, ratetraps

FAILS_CLOSED = find_trap("fail_closed").buggy
ON_PURPOSE = ["outage", "stall", "lost-reply", "alert", "failover"]


@pytest.mark.slow
def test_each_broken_row_has_numbers_a_timeline_and_its_trap():
    result = ratetraps("audit", find_trap("window_edge").buggy, "--waive", ",".join(ON_PURPOSE))
    assert result.returncode == 1
    text = flat(result.stdout)
    assert "edge BROKEN Bursts when a window ends 20 requests were admitted within 1 s" in text
    assert "edge, step by step: time server A 0:59" in text
    assert "Taught by trap 1, window edge" in text
    assert "outage waived" in text
    assert text.endswith("11 kept, 2 broken, 5 waived")
    assert max(map(len, result.stdout.splitlines())) <= 80


@pytest.mark.slow
def test_waived_promises_keep_their_verdict_and_leave_the_exit_status_alone():
    result = ratetraps("audit", FAILS_CLOSED, "--json", *(f"--waive={n}" for n in ON_PURPOSE))
    rows = json.loads(result.stdout)["promises"]
    assert result.returncode == 0
    assert [row["name"] for row in rows] == list(PROMISES)
    assert [row["name"] for row in rows if row["verdict"] == "broken"] == ON_PURPOSE
    assert [row["name"] for row in rows if row["waived"]] == ON_PURPOSE


@pytest.mark.slow
def test_one_promise_that_cannot_be_judged_does_not_stop_the_rest(write):
    source = find_trap("demoted_primary").fixed.read_text().replace("return True", "input()")
    result = ratetraps("audit", write(source), "--json")
    verdicts = {row["name"]: row["verdict"] for row in json.loads(result.stdout)["promises"]}
    assert result.returncode == 2
    meet_an_outage = [*ON_PURPOSE, "restart"]
    assert verdicts == {name: "unknown" if name in meet_an_outage else "kept" for name in PROMISES}


@pytest.mark.slow
def test_a_team_s_own_rate_in_a_package_with_neighbours(write):
    write("", "app/__init__.py")
    write(find_trap("demoted_primary").fixed.read_text(), "app/bucket.py")
    write("RATE = 7, 30", "app/settings.py")
    path = write(
        """
        from app.settings import RATE
        from . import bucket
        from .bucket import connect
        def allow(redis, user, limit, period): return bucket.allow(redis, user, *RATE)
        """,
        "app/adapter.py",
    )
    assert_keeps_promises(path, limit=7, period=30)
    assert ratetraps("audit", path, "--replay", "basics").returncode == 1


@pytest.mark.slow
def test_the_assertion_fails_with_the_timeline():
    with pytest.raises(AssertionError, match=r"(?s)does not keep: outage\n.*connect -> refused"):
        assert_keeps_promises(FAILS_CLOSED, waive=ON_PURPOSE[1:])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--limit", "0"], "the limit must be a whole number from 1 to 1,000,000,000"),
        (["--period", "-1"], "the period must be"),
        (["--waive", "speed"], "cannot waive 'speed'"),
        (["--period", "10"], "allow() takes no period"),
    ],
)
def test_bad_options_are_refused(write, options, message):
    result = ratetraps("audit", write("def allow(redis, user, limit): return True"), *options)
    assert result.returncode == 2
    assert message in flat(result.stdout + result.stderr)
