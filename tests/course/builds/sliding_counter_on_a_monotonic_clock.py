"""Sound: in memory, with windows on the monotonic clock."""

import time
from collections import Counter

COUNTS = Counter()


def allow(redis, user, limit, period):
    window, elapsed = divmod(time.monotonic(), period)
    if COUNTS[user, window] + COUNTS[user, window - 1] * (1 - elapsed / period) >= limit:
        return False
    COUNTS[user, window] += 1
    return True
