"""The audit's report: one finding for one cause, its trap, the algorithm, and JUnit."""

import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from ratetraps.audit import algorithm
from ratetraps.audit.audit import Audit
from ratetraps.audit.causes import matching_traps, same_exception
from ratetraps.cli.app import app
from ratetraps.course.exercise import CourseError
from ratetraps.course.traps import find_trap
from ratetraps.lab import CannotJudge
from ratetraps.report import junit
from ratetraps.report.redact import Redactor
from ratetraps.search.finding import finding
from ratetraps.search.verdict import Verdict
from support import ROOT, flat, ratetraps

RATE = "--limit", 5, "--period", 60
KEPT = [Verdict("basics", "kept", "")]


def raised(name, error, **fields):
    return Verdict(name, "broken", error, error=error, **fields)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        (raised("outage", "a, line 3: Down"), raised("stall", "a, line 3: Late"), True),
        (raised("outage", "a, line 3: Down"), raised("stall", "a, line 9: Down"), False),
        (raised("outage", "a, line 3: Down"), raised("restart", "a, line 3: NoScript"), False),
        (raised("outage", "a: 500"), raised("restart", "a: 500"), False),
        (raised("basics", "a: 500"), raised("restart", "a: 500"), True),
        (raised("outage", "a: 500", waived=True), raised("alert", "a: 500"), False),
    ],
)
def test_promises_are_one_finding_only_if_one_exception_broke_them(first, second, is_same):
    assert same_exception(second, [first]) == (first.name if is_same else None)


def test_one_exception_gets_one_row_and_one_timeline(write):
    path = write("def allow(redis, user, limit): return redis.incr(user) / 0")
    text = flat(ratetraps("audit", path, "--limit", 2).stdout)
    assert "The exception under basics also breaks edge, race," in text
    assert (text.count("BROKEN"), text.count("step by step")) == (1, 1)


@pytest.mark.parametrize(
    ("path", "name"),
    [
        (find_trap("window_edge").buggy, algorithm.CLOCK_WINDOW),
        (ROOT / "examples/published/limits_fixed_window.py", algorithm.OWN_WINDOW),
        (ROOT / "tests/promises/sound/sliding_log.py", algorithm.LOG),
        (ROOT / "tests/promises/sound/sliding_counter.py", algorithm.COUNTER),
        (ROOT / "tests/promises/sound/gcra.py", algorithm.BUCKET),
    ],
    ids=["clock", "own", "log", "counter", "bucket"],
)
def test_each_algorithm_is_recognised(lab, path, name):
    assert Audit(path).algorithm(lab, KEPT) == name


def test_a_window_on_a_shifted_clock_is_not_taken_for_one_that_a_request_starts(lab, write):
    path = write("""
        import time
        def allow(redis, user, limit): return redis.incr(f"{(time.time() - 14) // 60}") <= limit
    """)
    assert Audit(path).algorithm(lab, KEPT) is None


def test_no_algorithm_is_named_when_the_limit_is_too_small_to_tell(lab):
    assert Audit(ROOT / "tests/promises/sound/gcra.py", limit=1).algorithm(lab, KEPT) is None


@pytest.mark.parametrize("name", ["window_edge", "fail_closed", "same_instant", "lost_refill"])
def test_a_traps_bug_points_to_that_trap_alone(lab, name):
    trap = find_trap(name)
    [verdict] = (audit := Audit(trap.buggy)).run(lab, trap.promise)
    assert matching_traps(verdict, audit.algorithm(lab, [verdict])) == [trap]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["double_spend", "hot_key", "slow_redis", "blocked_loop", "stale_limit"]
)
def test_race_stall_and_retune_point_to_the_trap_with_that_fault(lab, name):
    trap = find_trap(name)
    [verdict] = Audit(trap.buggy).run(lab, trap.promise)
    assert matching_traps(verdict, None) == [trap]


def test_a_forged_address_points_to_its_trap():
    verdict = Verdict("address", "broken", "a client with nothing left is admitted")
    assert matching_traps(verdict, None) == [find_trap("spoofed_client")]


def test_an_outage_that_is_broken_by_its_wait_points_to_timeouts():
    found = replace(finding("in any words"), rule="answers_in_time")
    verdict = Verdict("outage", "broken", str(found), finding=found)
    assert matching_traps(verdict, None) == [find_trap("slow_redis")]


def test_junit_has_a_case_for_each_promise_and_stays_well_formed():
    verdicts = [
        *KEPT,
        Verdict("edge", "broken", "<&\x00\x1b"),
        Verdict("race", "unknown", "why"),
        Verdict("skew", "broken", "why", waived=True),
    ]
    [suite] = ElementTree.fromstring(junit.document("app", verdicts, Redactor(), {}))
    cases = {case.get("name"): [child.tag for child in case] for case in suite}
    assert cases == {"basics": [], "edge": ["failure"], "race": ["error"], "skew": ["skipped"]}
    assert [suite.get(n) for n in ("tests", "failures", "errors", "skipped")] == [*"4111"]


def test_a_needless_waiver_gets_a_notice(wsgi, tmp_path):
    wsgi()
    options = "--replay", "basics:0", "--waive", "basics", "--junit", "out/audit.xml"
    result = ratetraps("audit", "--app", "mine:app", *RATE, *options, cwd=tmp_path)
    assert result.returncode == 0
    assert "basics is waived, but kept" in result.stdout
    assert "basics is waived, but kept" in (tmp_path / "out/audit.xml").read_text()


def test_a_5xx_in_an_outage_is_an_error_and_no_admission():
    name = "examples/published/flask_limiter_app.py:app"
    result = ratetraps("audit", "--app", name, *RATE, "--replay", "outage", "--json")
    [row] = json.loads(result.stdout)["promises"]
    assert (result.returncode, row["traps"]) == (1, [4])
    assert re.search(r"limits/\S+, line \d+: redis.exceptions.ConnectionError", row["detail"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ([], "give one of --run"),
        (["a.py", "--user-header", "X"], "--user-header needs --app"),
        (["--app", "a:b"], "an app needs its own rate"),
        (["--app", "a:b", "--header", "X"], "--header takes 'Name: value'"),
        (["--app", "a:b", "--header", "X: a\nb"], "control character"),
        (["--app", "a:b", "--path", "login"], "must start with a slash"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((CourseError, CannotJudge), match=message):
        app.main(["audit", *options], standalone_mode=False)
