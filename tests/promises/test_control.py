"""Control runs keep a fault from being blamed on the wrong promise."""

from dataclasses import replace

import pytest

from ratetraps.audit.audit import Audit
from ratetraps.promises.registry import PROMISES
from ratetraps.search.crowd import Crowd
from ratetraps.search.events import Pause
from ratetraps.search.explorer import Explorer
from ratetraps.search.request import Request
from ratetraps.search.scenario import Scenario
from ratetraps.search.traffic import drain, round_robin
from ratetraps.subject.file import PERIOD_IS_OPTIONAL, Source
from ratetraps.subject.rate import Rate

WINDOW = """
    import time
    from contextlib import nullcontext

    def allow(redis, user, limit, period):
        started = time.time()
        with {lock}:
            key = f"count:{{user}}:{{{now} // period}}"
            count = int(redis.get(key) or 0)
            if count < limit:
                redis.set(key, count + 1, ex=2 * period)
            return count < limit
"""
LOCK = "redis.lock(f'lock:{user}', timeout=5, sleep=0.05)"
ANA = Request(rate=Rate(5, 1))


def crowd(size):
    """It arrives just before a window ends. Under the lock, it ends in the next window."""
    return [Pause(0.875), Crowd(round_robin(ANA, size, 2))]


def broken_rule(lab, path, promise, events):
    subject = Source.read(path, PERIOD_IS_OPTIONAL).load(lab)
    failure = Explorer(promise, subject).first_failure(Scenario(events))
    return failure and failure.finding.rule


@pytest.mark.parametrize(
    ("now", "events"),
    [("time.time()", crowd(10)), ("started", [*crowd(5), drain(ANA)])],
    ids=["time read after the wait", "time read before the wait"],
)
def test_a_crowd_that_waits_past_a_windows_edge_is_no_race(lab, write, now, events):
    path, race = write(WINDOW.format(lock=LOCK, now=now)), PROMISES["race"]
    assert broken_rule(lab, path, replace(race, controls=()), events) == "within_the_rate"
    assert broken_rule(lab, path, race, events) is None


def test_without_the_lock_it_is_a_race(lab, write):
    path = write(WINDOW.format(lock="nullcontext()", now="started"))
    assert broken_rule(lab, path, PROMISES["race"], crowd(10)) == "no_more_than_a_quota"


def test_a_key_that_a_flood_leaves_without_any_crash_is_not_blamed_on_one(lab, write):
    path = write('''
        COUNT = """
        local count = redis.call('INCR', KEYS[1])
        if count == 1 then redis.call('EXPIRE', KEYS[1], ARGV[2]) end
        if count == 10 * ARGV[1] then redis.call('SET', KEYS[2], 1) end
        return count
        """

        def allow(redis, user, limit, period):
            return redis.eval(COUNT, 2, f"count:{user}", f"abuser:{user}", limit, period) <= limit
    ''')
    verdicts = [next(Audit(path).run(lab, name)).verdict for name in ("expiry", "crash")]
    assert verdicts == ["broken", "kept"]
