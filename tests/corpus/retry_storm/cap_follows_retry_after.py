"""Breaks backoff (all_get_through): the wait is capped at 16 times Retry-After, which can be many
minutes."""

import random

from redis import Redis

MAX_FACTOR = 16


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    factor = min(MAX_FACTOR, 2 ** min(attempt, 10))
    return random.uniform(retry_after, max(1, retry_after) * factor)
