"""Breaks backoff (all_get_through): the wait is capped only at 180 s, so about a tenth of the
clients come too late."""

import random

from redis import Redis

MAX_BACKOFF = 180


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    step = min(MAX_BACKOFF, 1 << (attempt - 1))  # 1, 2, 4, 8, ...
    return retry_after + random.uniform(0, step)
