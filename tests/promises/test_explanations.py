"""A failure explains itself: in plain words, with its cause, and with the rows that show it."""

import re

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.course.causes import lessons_for
from ratetraps.course.traps import all_traps, find_trap
from ratetraps.lab.trace import clock_face, duration
from ratetraps.report.timeline import timeline_that_fits
from support import CORPUS

JARGON = re.compile(r"\b(scenes?|scenarios?|rested|due|of late|twin)\b")
SOUND = find_trap("silent_failure").fixed.read_text()
COUNTER = """
    def allow(redis, user, limit, period):
        try:
            count = redis.incr(user)
            if count == 1:
                redis.expire(user, period)
        except Exception:
            return True
        return count <= limit
"""
NO_RETRY = """
    from redis import Redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    def connect(url):
        return Redis.from_url(url, socket_timeout=0.1, retry=Retry(NoBackoff(), 0))
"""


def audit(lab, path, promise):
    [verdict] = Audit(path).run(lab, promise)
    return verdict


def small_screen(verdict):
    return "\n".join(line for _, line in timeline_that_fits(verdict.trace, 14))


def lessons(verdict):
    return [trap.name for trap in lessons_for(verdict)]


@pytest.mark.parametrize(
    ("seconds", "words"),
    [(0.005, "5 ms"), (0.6, "0.6 s"), (90, "90 s"), (1800, "30 minutes"), (312 * 3600, "13 days")],
)
def test_a_duration_has_an_ordinary_unit(seconds, words):
    assert duration(seconds) == words


def test_a_late_time_is_in_days():
    assert [clock_face(seconds) for seconds in (59, 3600, 312 * 3600)] == [
        "0:59",
        "1:00:00",
        "13 days",
    ]


@pytest.mark.parametrize("trap", all_traps(), ids=lambda trap: trap.name)
def test_a_goal_and_a_verdict_use_no_word_of_the_labs_own(lab, trap):
    assert JARGON.findall(f"{' '.join(trap.header())} {trap.run_bug(lab).detail}") == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("double_spend", "Another request ran between two commands"),
        ("early_expiry", "bucket:ana expired 6 s after its last use"),
        ("renewed_expiry", "its TTL was renewed"),
        ("same_instant", "the same member"),
        ("counted_rejections", "Refused requests are counted too"),
        ("lost_script", "Redis answered NOSCRIPT"),
        ("double_charge", "Redis ran it twice"),
        ("shared_key", "use the key count:5/60:ana"),
        ("hot_key", "gave up after 5 aborted transactions"),
        ("blocked_loop", "it waited for other requests"),
    ],
)
def test_the_cause_is_named_and_leads_to_its_lesson(lab, name, cause):
    verdict = find_trap(name).run_bug(lab)
    assert cause in verdict.detail
    assert lessons(verdict) == [name]


def test_a_sweep_by_another_user_is_named_and_an_index_of_users_is_not_blamed(lab):
    trap = find_trap("clock_skew")
    verdict = trap.check(CORPUS / trap.name / "sweep_on_the_servers_clock.py", "skew").run(lab)
    assert "A request by ben removed ana's entry from the key buckets:60" in verdict.detail
    assert lessons(verdict) == ["clock_skew"]


def test_a_capped_ttl_leads_to_the_lesson_on_early_expiry(lab, write):
    capped = write(SOUND.replace("KEYS[1], period)", "KEYS[1], math.min(period, 600))"))
    assert lessons(audit(lab, capped, "basics")) == ["early_expiry"]


def test_an_expire_that_a_lost_reply_skips_is_not_called_a_double_charge(lab, write):
    verdict = audit(lab, write(NO_RETRY + COUNTER), "lost-reply")
    assert "has no TTL" in verdict.detail
    assert "twice" not in verdict.detail
    assert lessons(verdict) == ["incr_expire_gap"]


@pytest.mark.parametrize(
    ("path", "promise", "rows"),
    [
        (CORPUS / "incr_expire_gap/assumes_the_window_is_open.py", "crash", "server . dies"),
        (
            CORPUS / "double_spend/compares_only_tokens.py",
            "race",
            "(?s)HSET.*is admitted.*HSET.*> .*admitted",
        ),
        (CORPUS / "silent_failure/warnings_warn.py", "alert", "(?s)Redis is back.*Redis is down"),
    ],
    ids=["a death", "the competing write", "a second outage"],
)
@pytest.mark.slow
def test_a_small_screen_keeps_the_rows_that_cause_the_fault(lab, path, promise, rows):
    assert re.search(rows, small_screen(audit(lab, path, promise)))


@pytest.mark.slow
def test_a_rare_path_that_an_earlier_request_took_is_shown(lab, write):
    drops_the_ttl = """
        def allow(redis, user, limit, period):
            count = redis.incr(user)
            if count == 1:
                redis.expire(user, period)
            elif count == 7 and redis.pttl(user) > 0:
                redis.persist(user)
            return count <= limit
    """
    screen = small_screen(audit(lab, write(drops_the_ttl), "basics"))
    assert re.search("(?s)PTTL.*PERSIST.*> ", screen)


def test_the_step_that_a_cluster_rejects_is_marked_with_its_slots(lab):
    verdict = find_trap("cross_slot").run_bug(lab)
    assert re.search(r"(?s)> 0:00 +EVAL.*slot 12120", small_screen(verdict))


def test_a_fault_is_shown_at_ten_a_minute_if_it_can_be(lab):
    verdict = audit(lab, CORPUS / "same_instant/forked_ids.py", "shared")
    assert "At 10 a minute" in verdict.detail
    assert audit(lab, CORPUS / "same_instant/forked_ids.py", verdict.replay) == verdict


def test_only_a_fault_that_needs_exact_timing_says_so(lab):
    exact, plain = (find_trap(name).run_bug(lab) for name in ("same_instant", "window_edge"))
    assert "needs exact timing" in exact.detail
    assert "needs exact timing" not in plain.detail


def test_an_answer_that_passes_hears_of_a_later_traps_bug(lab, write):
    renewing = """
        def allow(redis, user, limit, period):
            return redis.pipeline().incr(user).expire(user, period).execute()[0] <= limit
    """
    trap = find_trap("incr_expire_gap")
    assert lessons(trap.later_bug(lab, write(renewing))) == ["renewed_expiry"]
    assert trap.later_bug(lab, trap.fixed) is None


def test_a_fault_in_a_keys_last_millisecond_shows_that_step_and_says_how_rare_it_is(lab, write):
    renews_at_zero = """
        WINDOW = '''local count = redis.call('INCR', KEYS[1])
        if redis.call('PTTL', KEYS[1]) <= 0 then redis.call('EXPIRE', KEYS[1], ARGV[1]) end
        return count'''
        def allow(redis, user, limit, period):
            return redis.eval(WINDOW, 1, user, period) <= limit
    """
    [verdict] = Audit(write(renews_at_zero), 5, 60).run(lab, "steady")
    assert "PTTL ana -> 0" in small_screen(verdict)
    assert "needs exact timing" in verdict.detail


def test_data_that_grows_is_shown_with_a_request_that_adds_to_it(lab):
    verdict = audit(lab, CORPUS / "missing_expiry/deletes_only_one_old_window.py", "expiry")
    screen = small_screen(verdict)
    assert "HINCRBY" in screen
    assert f"Redis now holds {verdict.finding.facts['after']} bytes" in screen


def test_an_outage_that_comes_and_goes_is_described_so(lab):
    verdict = audit(lab, CORPUS / "silent_failure/three_in_a_row.py", "alert")
    assert "In between it works for 13 requests, but this is one outage." in verdict.detail


def test_a_slot_that_stays_taken_is_shown_with_the_release_that_should_have_freed_it(lab):
    trap = find_trap("leaked_slot")
    [verdict] = trap.grade(lab, CORPUS / "leaked_slot/generation_release.py", replay="slots")
    assert "ana should have had 1 slot free" in verdict.detail
    assert "SREM" in small_screen(verdict)
    assert "1 request ends" not in [row.text for row in verdict.trace]  # it would say it twice


def first_failure(lab, sample, promise):
    [verdict] = find_trap(sample.partition("/")[0]).grade(lab, CORPUS / sample, promise)
    return verdict


def test_an_admission_after_the_last_try_is_named(lab):
    verdict = first_failure(lab, "hot_key/admits_at_the_cap.py", "race")
    assert "gave up after 5 aborted transactions, and was admitted" in verdict.detail


@pytest.mark.slow
def test_a_sleep_that_stops_the_event_loop_is_named(lab):
    verdict = first_failure(lab, "blocked_loop/sleeps_while_loading.py", "outage")
    assert "time.sleep stops all requests" in verdict.detail
    assert lessons(verdict) == ["blocked_loop"]


@pytest.mark.slow
def test_clients_that_share_a_key_are_named_by_their_addresses(lab):
    verdict = first_failure(lab, "spoofed_client/sixteen_bit_hash.py", "address")
    assert re.search(r'Both "100[.\d]+" and "100[.\d]+" use the key', verdict.detail)


def test_a_wait_that_grows_is_shown_with_the_two_before_it(lab):
    screen = small_screen(first_failure(lab, "retry_storm/uncapped_jitter.py", "backoff"))
    assert re.findall(r"on attempt (\d+)", " ".join(screen.split())) == ["8", "9", "10"]
