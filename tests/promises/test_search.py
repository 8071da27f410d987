"""The search: what it finds, how it shows it, and what it costs at a large limit."""

import re
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.promises.registry import PROMISES
from ratetraps.report.timeline import timeline
from ratetraps.search import explain
from ratetraps.search.events import Pause, Send
from ratetraps.search.finding import finding
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.shrink import shortest
from ratetraps.search.workers import ParallelLab
from support import CORPUS, broken_by, claim, found

NEAR_MISSES = sorted(Path(__file__).with_name("near_misses").glob("*.py"))
SOUND = find_trap("silent_failure").fixed


def answer(trap, name):
    return CORPUS / trap / f"{name}.py"


def audit(lab, path, promise, **rate):
    [verdict] = Audit(path, **rate).run(lab, replay=promise)
    return verdict


@pytest.mark.parametrize("path", NEAR_MISSES, ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_near_miss_is_found_and_its_row_is_marked(lab, path):
    verdict = audit(lab, path, broken_by(path))
    assert found(verdict) == claim(path), verdict.detail
    assert sum(row.marked for row in verdict.trace) == 1
    assert re.search("must|may|should|only|at most|limit is", verdict.detail), (
        "the message must say what was allowed, with one of these words"
    )


def test_a_finding_is_shrunk_and_ends_on_the_request_that_went_wrong(lab):
    path = answer("forgotten_window", "grace_capped")
    verdict = audit(lab, path, "edge")
    lines = [line for _, line in timeline(verdict.trace)]
    assert len(lines) < 20
    assert lines[-3] == "> 14 days ana is admitted"
    assert audit(lab, path, verdict.replay) == verdict


def test_the_same_scenario_can_be_replayed_on_the_fix(lab):
    verdict = audit(lab, SOUND, "edge:search.3")
    assert (verdict.verdict, bool(verdict.trace)) == ("kept", True)
    assert "edge has no test '999'" in audit(lab, SOUND, "edge:999").detail


def test_a_failure_names_its_example_unless_it_was_generated(lab):
    trap = find_trap("double_spend")
    check = trap.check(trap.buggy, "race")
    assert check.run(lab).example == "last_token"

    generated = replace(check.promise, quick_examples=(), examples=())
    verdict = replace(check, promise=generated).run(lab)
    assert (verdict.verdict, verdict.example) == ("broken", None)


def test_shrinking_keeps_only_what_the_failure_needs():
    def fails(events):
        return Pause(7) in events and Scenario(events).request_count >= 5

    events = [*map(Pause, range(20)), Send(Request(), 40), Pause(99)]
    assert shortest(events, fails) == [Pause(7), Send(Request(), 5)]


@pytest.mark.parametrize(
    ("path", "promise", "circumstance"),
    [
        (answer("same_instant", "forked_ids"), "shared", "forked from one process"),
        (answer("clock_skew", "offset_from_the_wall_clock"), "skew", "clock jumped"),
        (
            Path(__file__).with_name("near_misses") / "monotonic_time.py",
            "shared",
            "monotonic clock started",
        ),
    ],
    ids=["fork", "step", "uptime"],
)
def test_a_hidden_circumstance_is_named(lab, path, promise, circumstance):
    assert circumstance in find_trap("clock_skew").check(path, promise).run(lab).detail


@pytest.mark.parametrize("promise", ["race", "shared", "skew", "restart", "retune"])
@pytest.mark.slow
def test_a_fault_is_not_blamed_on_promises_that_it_has_nothing_to_do_with(lab, promise):
    assert audit(lab, find_trap("counted_rejections").buggy, promise).verdict == "kept"


@pytest.mark.slow
def test_an_outage_has_a_deadline_only_once_timeouts_are_taught(lab):
    stock = find_trap("fail_closed").fixed
    verdicts = [next(find_trap(n).grade(lab, stock, "outage")).verdict for n in ("14", "15")]
    assert verdicts == ["kept", "broken"]


@pytest.mark.slow
def test_a_large_limit_is_searched(lab, write):
    capped = write(SOUND.read_text().replace(", limit, period))", ", min(limit, 1200), period))"))
    verdict = audit(lab, capped, "basics", limit=1300, period=3600)
    assert "1200 of 1300. The limit is 1300 an hour" in verdict.detail


def test_a_limit_that_is_too_large_is_left_unjudged_only_where_it_matters(lab):
    edge, stall = (audit(lab, SOUND, name, limit=100_000) for name in ("edge", "stall"))
    assert (edge.verdict, stall.verdict) == ("unknown", "kept")
    assert "a limit of 100,000 is too high" in edge.detail


def test_retune_is_left_out_when_the_limit_is_fixed(lab):
    names = [verdict.name for verdict in Audit(Path("missing.py"), limit=5).run(lab)]
    assert names == [name for name in PROMISES if name != "retune"]


@pytest.mark.parametrize("kill", [False, True], ids=["workers", "workers that die"])
@pytest.mark.slow
def test_workers_give_the_verdicts_that_one_lab_does(lab, kill):
    kata, path = find_trap("window_edge"), answer("window_edge", "whole_seconds")
    with ParallelLab(lab.backend) as parallel:
        parallel.start_workers(1)
        verdicts = kata.grade(parallel, path)
        first = next(verdicts)
        for worker in parallel._workers if kill else []:
            worker.stop()
        assert [first, *verdicts] == list(kata.grade(lab, path))


@pytest.mark.slow
@pytest.mark.parametrize(
    "kata",
    # A fixed limit leaves retune out.
    [trap for trap in all_traps() if trap.promise in PROMISES.keys() - {"retune"}],
    ids=lambda trap: trap.name,
)
def test_each_traps_bug_is_found_at_a_high_limit(lab, kata):
    """At this limit there is room for only some of the examples."""
    verdict = audit(lab, kata.buggy, kata.promise, limit=600, period=3600)
    assert verdict.verdict == "broken"


@pytest.mark.slow
def test_a_delayed_command_is_harmless_where_the_stored_time_only_advances(lab, write):
    source = (
        Path(__file__).with_name("near_misses").joinpath("delayed_time_is_stored.py").read_text()
    )
    mended = source.replace("'at', now)", "'at', math.max(now, bucket[2] or 0))")
    verdict = audit(lab, write(source), "skew")
    assert "A command was delayed" in verdict.detail
    assert audit(lab, write(mended), verdict.replay).verdict == "kept"


@pytest.mark.slow
def test_a_promise_that_cannot_be_sent_to_a_worker_runs_in_the_lab_itself(lab):
    trap = find_trap("double_spend")
    check = replace(trap.check(trap.fixed, "race"), quick=True)
    check = replace(check, promise=replace(check.promise, controls=[lambda events, _: events]))
    with ParallelLab(lab.backend) as parallel:
        parallel.start_workers(1)
        parallel._jobs.put((check, result := Future()))
        assert result.result(timeout=60) is None
        assert [verdict.verdict for verdict in parallel.run([check])] == ["kept"]


@pytest.mark.slow
def test_a_failure_is_explained_although_the_search_has_used_all_its_requests(lab):
    check = find_trap("12").check(answer("counted_rejections", "push_then_remove"), "race")
    replay = check.run(lab).replay.partition(":")[2]
    stream, explorer, label, failure = check.find(lab, replay)
    explorer.max_requests = 0
    assert explain.broken(stream, explorer, label, failure).verdict == "broken"


@pytest.mark.parametrize(("keys", "text"), [(1, "1 key"), (2, "2 keys")])
def test_a_template_counts_any_noun(keys, text):
    assert str(finding("{keys:key}, in {s:g} s", keys=keys, s=0.5)) == f"{text}, in 0.5 s"
