"""Says whether a limiter is faulty, by running dense traffic against the specification.

Every decision is held to the two rules in history.py, and each scenario adds a rule of its own.
Times are in microseconds.
"""

import math
import random
from collections import defaultdict

from .history import CLOCK_TOLERANCE, Fault, History
from .redis_model import RedisModel

SECOND = 1_000_000
START = 1_800_000_000 * SECOND
BURST_GAP = 100
DAY = 86400
# A limit, and a period in seconds. The cheap ones come first.
SETTINGS = [
    *[(10, 60), (1, 1), (2, 1), (3, 1), (5, 1), (1, 60), (3, 10), (7, 13), (20, 3600)],
    *[(2, DAY), (12, 7 * DAY), (5, 28 * DAY), (60, 1), (100, 60), (300, 1), (1000, 3600)],
    (2000, 1),  # more than one request a millisecond
]
USERS = ["ana", "Ana", "ana:1", "{ana}", "añ*"]


class Trial:
    """A limiter at one setting, on an empty Redis."""

    def __init__(self, allow, limit, seconds):
        self.allow, self.limit, self.seconds = allow, limit, seconds
        self.period = seconds * SECOND
        self.retention = 5 * self.period + 60 * SECOND
        self.random = random.Random(f"{limit}/{seconds}")
        self.redis = RedisModel(START + self.random.randrange(self.period))
        self.histories = defaultdict(lambda: History(limit, self.period))

    def wait(self, duration):
        self.redis.now += round(duration)

    def wait_for_phase(self, fraction):
        """Waits until that fraction of a calendar window has passed."""
        self.wait((fraction * self.period - self.redis.now) % self.period)

    def request(self, user="ana"):
        try:
            admitted = bool(self.allow(self.redis, user, self.limit, self.seconds))
        except Exception as error:
            raise Fault(f"{type(error).__name__}: {str(error).splitlines()[0]}") from error
        self.histories[user].record(self.redis.now, admitted)
        return admitted

    def send(self, count, gap, user="ana"):
        """Sends evenly spaced requests, and returns how many were admitted."""
        began, admitted = self.redis.now, 0
        for number in range(1, count + 1):
            admitted += self.request(user)
            self.redis.now = began + round(number * gap)
        return admitted

    def pace(self, each_period, periods):
        return self.send(each_period * periods, self.period / each_period)

    def expect_full_burst(self, user):
        count = self.limit + 3 + self.limit // 10
        earned = (count * BURST_GAP + CLOCK_TOLERANCE) * self.limit // self.period
        admitted = self.send(count, BURST_GAP, user)
        if not self.limit <= admitted <= self.limit + earned:
            raise Fault(f"{user!r} got {admitted} of a burst of {count}")


def new_users(trial):
    for user in USERS if trial.limit <= 100 else USERS[:1]:
        trial.expect_full_burst(user)


def rested_user(trial):
    for _ in range(3):
        trial.expect_full_burst("ana")
        trial.wait(2.001 * trial.period)


def idle_user(trial):
    for count in (1, trial.limit + 1):
        trial.send(count, BURST_GAP)
        trial.wait(trial.retention)
        if trial.redis.size():
            raise Fault("data is left after 5 periods and a minute")


def even_traffic(trial):
    each_period = trial.limit * 9 // 10
    if each_period and (refused := 4 * each_period - trial.pace(each_period, 4)):
        raise Fault(f"{refused} refused in 4 periods at 90% of the limit")


def lasting_overload(trial):
    periods = max(2, 100 // trial.limit)
    trial.pace(2 * trial.limit + 1, 2)  # uses up the first burst
    admitted = trial.pace(2 * trial.limit + 1, periods)
    least = 0.8 * trial.limit - (1 if trial.limit < 10 else 0)
    if not least * periods <= admitted <= 1.15 * trial.limit * periods:
        raise Fault(f"{admitted} admitted in {periods} periods at twice the limit")


def stored_data(trial):
    """Data may build up for as long as an idle user's may stay, and must then be flat."""
    if trial.limit > 20:
        return
    peaks = []
    for _ in range(2):
        sizes = []
        for _ in range(math.ceil(trial.retention / trial.period)):
            trial.pace(2 * trial.limit, 1)
            sizes.append(trial.redis.size())
        peaks.append(max(sizes))
    if peaks[1] > 1.25 * peaks[0] + 1:
        raise Fault(f"stored items grew from {peaks[0]} to {peaks[1]}")


def pairs_of_bursts(trial):
    """A burst at some point of a window, a pause, and another burst."""
    pairs = [(phase, pause) for phase in (0, 0.5, 0.99) for pause in (0.02, 0.51, 0.91, 1.01, 1.82)]
    for phase, pause in pairs if trial.limit <= 100 else pairs[::7]:
        trial.wait_for_phase(phase)
        trial.send(trial.limit, BURST_GAP)
        trial.wait(pause * trial.period)
        trial.send(trial.limit + 2, BURST_GAP)
        trial.wait(2 * trial.period)


def bursts_at_expiry(trial):
    """A burst as soon as the first of the stored keys has expired."""
    for _ in range(8 if trial.limit <= 100 else 2):
        trial.send(trial.limit + 2, BURST_GAP)
        expiries = ((at + 1) * 1000 - trial.redis.now for at in trial.redis.expiries.values())
        trial.wait(min((left for left in expiries if 0 < left < trial.retention), default=0))


def random_mix(trial):
    limit, period, choose = trial.limit, trial.period, trial.random.choice
    for _ in range(min(60, 2000 // limit)):
        count, gap = choose(
            [
                (choose([1, limit // 2, limit, limit + 3]), BURST_GAP),
                (2 * limit + 3, period / limit / choose([0.5, 0.97, 1.3, 3])),
                (60, period / limit / 20),
            ]
        )
        trial.send(count, gap)
        trial.wait(choose([0, trial.random.random(), 1.01]) * period)


SCENARIOS = [
    new_users,
    rested_user,
    idle_user,
    even_traffic,
    lasting_overload,
    stored_data,
    pairs_of_bursts,
    bursts_at_expiry,
    random_mix,
]


def find_fault(source, settings=SETTINGS):
    """Describes the first fault found in a limiter's source, or returns None."""
    allow = load(source)
    for limit, seconds in settings:
        for scenario in SCENARIOS:
            try:
                scenario(Trial(allow, limit, seconds))
            except Fault as fault:
                return f"{limit} per {seconds} s, {scenario.__name__}: {fault}"
    return None


def load(source):
    """The source's allow(), without failing open, which would hide a script's errors."""
    namespace = {"fail_open": lambda allow: allow}
    exec(source.replace("from failing_open import connect, fail_open", ""), namespace)
    return namespace["allow"]
