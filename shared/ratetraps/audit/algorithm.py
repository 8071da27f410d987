"""Says which algorithm a limiter behaves like, from what one user gets out of a few bursts."""

from ratetraps.lab import CannotJudge
from ratetraps.subject.broken import Broken
from ratetraps.subject.file import Subject
from ratetraps.subject.rate import Rate, since_edge

CLOCK_WINDOW = "a fixed window on the clock"
OWN_WINDOW = "a fixed window that starts with a user's first request"
LOG = "a sliding log"
COUNTER = "a sliding counter"
BUCKET = "a token bucket or GCRA"

# In periods from an edge on the clock: a user spends half the limit, and later asks until refused.
_FIRST, _LATER = 0.25, (0.55, 0.9, 1.1, 1.35, 1.65)
# The share of the limit that each algorithm admits at those later times.
_SHARES = [
    (CLOCK_WINDOW, (0.5, 0, 1, 0, 0)),
    (OWN_WINDOW, (0.5, 0, 0, 1, 0)),
    (LOG, (0.5, 0, 0, 0.5, 0.5)),
    (COUNTER, (0.5, 0, 0.1, 0.25, 0.3)),
    (COUNTER, (0.5, 0, 0, 0.1, 0.3)),  # with windows that start at the first request
    (BUCKET, (0.8, 0.35, 0.2, 0.25, 0.3)),
]
_MAX_LIMIT = 1000
# Below this, the few refused requests make a log that counts them look like a sliding counter.
_MIN_COUNTER_LIMIT = 10


def behaves_like(subject: Subject) -> str | None:
    """None unless exactly one algorithm fits."""
    rate = subject.rate(Rate(20, 60))
    is_slow = (rate.limit + 1) * subject.profile.healthy_seconds > rate.period / 20
    if rate.limit > _MAX_LIMIT or subject.stacked or is_slow:
        return None
    try:
        name = _fit(_bursts(subject, rate), rate)
        # A window on a shifted clock may have begun at the first request by chance.
        if name == OWN_WINDOW and _fit(_bursts(subject, rate, late=0.5), rate) != name:
            return None
    except (Broken, CannotJudge):
        return None
    return name


def _fit(admitted: list[int], rate: Rate) -> str | None:
    slack = 1 + rate.limit / 50
    fits = {
        name
        for name, shares in _SHARES
        if all(abs(n - s * rate.limit) <= slack for n, s in zip(admitted, shares, strict=True))
    }
    if COUNTER in fits and rate.limit < _MIN_COUNTER_LIMIT:
        return None
    return fits.pop() if len(fits) == 1 else None


def _bursts(subject: Subject, rate: Rate, late: float = 0) -> list[int]:
    """With `late`, everything happens so many periods later."""
    lab = subject.lab
    lab.begin(recording=False)
    driver, edge = subject.server(rate), -since_edge(0, rate.period) % rate.period
    edge += late * rate.period
    lab.wait_until(edge + _FIRST * rate.period)
    driver.spend("ana", rate.limit // 2)
    admitted = []
    for periods in _LATER:
        lab.wait_until(edge + periods * rate.period)
        admitted.append(driver.drain("ana"))
    return admitted
