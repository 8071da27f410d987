"""What the rules allow for, so that no sound limiter breaks them."""

from ratetraps.subject.rate import Rate

MILLISECOND = 0.001  # a limiter may round its clock to these
MAX_WAIT_SECONDS = 5  # for one request, as for a lock, while Redis is well


def coarse_clock(rate: Rate) -> float:
    """How far off a clock in whole seconds may be, where that is small beside the period."""
    return min(1, rate.period / 10)
