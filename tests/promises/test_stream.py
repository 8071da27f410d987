"""One stream of scenarios: named examples, and then generated ones under a seed and a budget."""

import re
import shutil
from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.course.traps import REQUIRED_FROM, find_trap
from ratetraps.promises.model import MODELS
from ratetraps.promises.registry import HTTP_PROMISES, OWN_PROMISES, PROMISES
from ratetraps.search.check import Check, SearchOptions
from ratetraps.search.stream import Stream
from ratetraps.subject.file import Source, Subject
from support import CORPUS, ratetraps

EVERY = [*PROMISES.items(), *HTTP_PROMISES.items(), *OWN_PROMISES.items(), *MODELS.items()]
each_promise = pytest.mark.parametrize("promise", [p for _, p in EVERY], ids=[n for n, _ in EVERY])
SOUND = find_trap("silent_failure").fixed
AWKWARD = Path(__file__).with_name("awkward")


def audit(lab, path, replay, *, seed=0, budget=SearchOptions.budget, **rate):
    [verdict] = Audit(path, options=SearchOptions(seed, budget), **rate).run(lab, replay)
    return verdict


def scenarios_run(verdict):
    return int(re.search(r"(\d+) tests? passed", verdict.detail)[1])


@each_promise
def test_each_example_gives_its_reason(promise):
    assert [e.__name__ for e in [*promise.quick_examples, *promise.examples] if not e.__doc__] == []


@each_promise
def test_a_seed_gives_the_same_scenarios_each_time_and_another_seed_gives_others(promise):
    def drawn(seed):
        return [
            Stream("", promise, Subject(None, None)).generated(seed, number) for number in range(5)
        ]

    assert drawn(0) == drawn(0)
    assert all(first != second for first, second in zip(drawn(0), drawn(1), strict=True))


@pytest.mark.parametrize(
    "draw",
    ["random.random()", "float(redis.eval('return tostring(math.random())', 0))"],
    ids=["in the server", "in a script"],
)
@pytest.mark.parametrize("unlucky", ["< 0.3", "> 0.7"])
def test_one_lucky_draw_does_not_hide_a_bug(lab, write, draw, unlucky):
    """Each server draws only once. If that number is unlucky, it admits everything. No one number
    is unlucky in both cases, so both can fail only if the tests draw different numbers."""
    path = write(
        f"""
        import random
        drawn = []
        def allow(redis, user, limit, period):
            drawn.append(drawn[0] if drawn else {draw})
            key = f"{{limit}}:{{period}}:{{user}}"
            used = redis.pipeline().set(key, 0, ex=period, nx=True).incr(key).execute()[1]
            return drawn[0] {unlucky} or used <= limit
        """
    )
    verdict = audit(lab, path, "basics")
    assert verdict.finding.rule == "no_more_than_a_quota"
    assert audit(lab, path, verdict.replay).trace == verdict.trace


def test_what_an_exercise_leaves_out_exists():
    parts = [part for p in PROMISES.values() for part in [*p.rules, *p.quick_examples, *p.examples]]
    assert set(REQUIRED_FROM) <= {part.__name__ for part in parts}


def test_a_greater_budget_runs_more_scenarios(lab):
    none, some, more = (scenarios_run(audit(lab, SOUND, "idle", budget=n)) for n in (0, 100, 400))
    assert none < some < more


@pytest.mark.slow
def test_a_large_scenario_does_not_kill_more_servers_than_the_lab_has(lab):
    assert audit(lab, SOUND, "crash:search.301").verdict == "kept"


def test_the_generator_alone_finds_a_bug_and_its_replay_string_holds_the_seed(lab):
    source = Source.read(find_trap("window_edge").buggy, "allow(redis, user, limit, period)")
    promise = PROMISES["edge"]
    promise = promise.without([e.__name__ for e in [*promise.quick_examples, *promise.examples]])
    verdict = Check(source, "edge", promise, SearchOptions(seed=7, budget=5000)).run(lab)
    assert (verdict.verdict, verdict.finding.rule) == ("broken", "within_the_rate")
    assert verdict.replay.startswith("edge:search7.")
    assert audit(lab, source.program.path, verdict.replay) == verdict


@pytest.mark.parametrize("limit", [100, 101, pytest.param(5000, marks=pytest.mark.slow)])
def test_a_higher_limit_does_not_hide_a_gap_between_two_steps(lab, limit):
    path = CORPUS / "incr_expire_gap/set_nx_ex_then_incr.py"
    assert audit(lab, path, "crash", limit=limit, period=60).verdict == "broken"


@pytest.mark.slow
def test_examples_that_do_not_fit_are_counted_apart(lab):
    verdict = audit(lab, SOUND, "edge", limit=2000, period=60)
    assert verdict.verdict == "kept"
    assert re.search(r"and \d+ could not run", verdict.detail)


def test_a_promise_whose_first_scenario_cannot_run_is_not_kept(lab):
    verdict = audit(lab, AWKWARD / "retries_without_end.py", "alert")
    assert (verdict.verdict, "more than 1000" in verdict.detail) == ("unknown", True)


WINDOW = """
    import time

    def allow(redis, user, limit, period):
        {first_line}
        key = f"{{user}}:{{time.time() // period}}"
        return redis.pipeline().incr(key).expire(key, period).execute()[0] <= limit
"""


def test_a_baseline_does_not_hide_that_a_search_stopped_after_an_accepted_finding(lab, write):
    def edge(first_line, accepted):
        path = write(WINDOW.format(first_line=first_line))
        return next(
            Audit(path, options=SearchOptions(baseline={"edge": accepted})).run(lab, "edge")
        )

    stops = "if period != 60: input()"
    before = edge("pass", []).baseline_names
    assert edge("pass", before).in_baseline
    verdict = edge(stops, before)
    assert (verdict.verdict, verdict.in_baseline) == ("unknown", False)
    assert "waits for the keyboard" in verdict.detail
    assert edge(stops, edge(stops, []).baseline_names).in_baseline


def test_an_exception_in_a_control_run_does_not_stop_the_audit(lab):
    path = AWKWARD / "fails_after_many_refusals.py"
    verdict = audit(lab, path, "race:5", limit=12, period=86400)
    assert (verdict.verdict, verdict.finding.rule) == ("broken", "no_more_than_a_quota")


def test_a_request_that_ended_before_those_that_overtook_it_does_not_hide_them(lab):
    verdict = audit(lab, AWKWARD / "log_under_a_lock.py", "lost-reply:6", limit=5, period=1)
    assert verdict.verdict == "kept", verdict.detail


@pytest.mark.parametrize("option", ["--seed", "--budget"])
@pytest.mark.parametrize("command", [["check", 2], ["build", "token-bucket"], ["audit"]])
def test_a_negative_seed_or_budget_is_refused(command, option):
    result = ratetraps(*command, SOUND, option, -1)
    assert (result.returncode, option in result.stderr) == (2, True)


@pytest.mark.parametrize("command", [["check", 7], ["build", "token-bucket"], ["audit"]])
def test_each_command_takes_a_budget(lab, command):
    result = ratetraps(*command, SOUND, "--replay", "idle", "--seed", 3, "--budget", 50, "--json")
    expected = scenarios_run(audit(lab, SOUND, "idle", seed=3, budget=50))
    assert f'"{expected} tests passed"' in result.stdout


@pytest.mark.slow
def test_a_check_with_another_budget_is_not_recorded_as_progress(tmp_path):
    ratetraps("init", 1, cwd=tmp_path)
    shutil.copy(find_trap("1").fixed, tmp_path / "exercises/trap01_window_edge.py")
    assert ratetraps("check", 1, "--budget", 0, cwd=tmp_path).returncode == 0
    assert "0 of 1 solved" in ratetraps("list", cwd=tmp_path).stdout
