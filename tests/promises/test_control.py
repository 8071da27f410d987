"""A fixed window breaks `edge`. A control run must keep that from being blamed on a race."""

from dataclasses import replace

import pytest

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
