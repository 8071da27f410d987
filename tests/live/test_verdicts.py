"""A live audit finds the traps' bugs in a running app, and raises no false alarm."""

import re
from pathlib import Path

import pytest

from ratetraps.course.traps import find_trap
from support import run

pytestmark = pytest.mark.slow

SOUND = find_trap("demoted_primary").fixed
SOUND_SOURCE = SOUND.read_text()


def broken(verdicts):
    return {name for name, verdict in verdicts.items() if verdict.verdict == "broken"}


def around(source):
    """The sound limiter, inside an `allow` of the test's own. That calls it as `limiter`."""
    return f"{SOUND_SOURCE}\nimport os, time\nlimiter = allow\n{source}"


@pytest.mark.parametrize("number", [1, 2, 4, 5, 6, 7, 8, 9, 12, 13, 14, 15, 16, 17, 31])
def test_a_traps_bug_is_found(live, serving, number):
    trap = find_trap(str(number))
    verdicts, _ = live(serving(trap.buggy), trap.promise)
    assert broken(verdicts) == {trap.promise}, verdicts[trap.promise].detail
    assert any(row.marked for row in verdicts[trap.promise].trace)


def test_the_one_request_that_lost_its_key_may_be_refused(live, serving):
    sample = Path(__file__).parents[1] / "corpus/incr_expire_gap/refuses_when_the_key_is_gone.py"
    assert live(serving(sample), "crash")[0]["crash"].verdict == "kept"


def test_a_count_for_each_process_breaks_shared(live, serving, write):
    own_key = "allow = lambda redis, user, *rate: limiter(redis, f'{os.getpid()}{user}', *rate)"
    assert broken(live(serving(write(around(own_key))), "shared")[0]) == {"shared"}


def test_a_sound_limiter_beside_sessions_a_subscription_and_a_job_queue_breaks_nothing(
    live, serving, write
):
    busy_app = around("""
from contextlib import suppress
news = connect(os.environ["REDIS_URL"]).pubsub()
news.subscribe("news")
assert news.get_message(timeout=5)["type"] == "subscribe"

def work(redis):
    while True:
        with suppress(RedisError):
            redis.rpoplpush("jobs", "running")
        time.sleep(0.002)

__import__("threading").Thread(target=work, args=[connect(os.environ["REDIS_URL"])]).start()

def allow(redis, user, limit, period):
    with suppress(RedisError):
        redis.pipeline().set(f"session:{user}", 1, ex=14 * 86400).incr("views").execute()
    return limiter(redis, user, limit, period)
""")
    verdicts, left_out = live(serving(write(busy_app)))
    assert broken(verdicts) == set()
    assert {verdicts[name].verdict for name in ("crash", "expiry", "cluster")} == {"kept"}
    assert set(left_out) == {"skew", "alert"}


def test_an_app_whose_own_timeout_keeps_firing_is_not_blamed(live, serving, write):
    """This is what a busy machine does to a sound app: it answers late, and fails open."""
    late_now_and_then = around("""
from itertools import count
numbers = count()

def allow(redis, user, limit, period):
    if (number := next(numbers)) > 14 and number % 5 == 0:
        time.sleep(0.1)
        return True
    return limiter(redis, user, limit, period)
""")
    verdicts, _ = live(serving(write(late_now_and_then)), "basics")
    assert broken(verdicts) == set()


def test_a_slow_view_is_not_a_slow_limiter(live, write, serving):
    slow = around("allow = lambda r, user, *_: limiter(r, user, 2, 3600) and not time.sleep(0.6)")
    verdicts, _ = live(serving(write(slow)), "stall", limit=2, period=3600)
    assert verdicts["stall"].verdict == "kept", verdicts["stall"].detail


def test_a_long_period_leaves_out_the_promises_that_would_wait(live, write, serving):
    hourly = around("allow = lambda redis, user, *_: limiter(redis, user, 3, 3600)")
    verdicts, left_out = live(serving(write(hourly)), limit=3, period=3600)
    assert {verdict.verdict for verdict in verdicts.values()} == {"kept"}
    assert all("over 120 s" in left_out[name] for name in ("edge", "idle", "steady", "share"))


@pytest.mark.skipif(
    not Path("/usr/share/gocode/src/github.com/gomodule").is_dir(),
    reason="needs Go, and redigo from Debian",
)
def test_a_go_app(live, tmp_path):
    source, program = Path(__file__).with_name("apps") / "counter.go", tmp_path / "counter"
    built = run(
        ["go", "build", "-o"],
        program,
        source,
        GO111MODULE="off",
        GOPATH="/usr/share/gocode",
        GOCACHE=str(tmp_path / "cache"),
    )
    assert built.returncode == 0, built.stderr
    verdicts, _ = live(str(program), limit=5, period=2, user_header=None)
    assert broken(verdicts) == {"edge", "crash", "failover"}


def test_what_the_app_printed_in_an_outage_is_shown(live, write, serving):
    raising = around(
        "allow = lambda redis, user, *_: redis.ping() and limiter(redis, user, 3, 3600)"
    )
    _, left_out = live(serving(write(raising)), limit=3, period=3600)
    assert re.search(r"the app printed \(log: .*(Connection|Timeout)Error", left_out["alert"])
