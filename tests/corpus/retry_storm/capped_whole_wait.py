"""Breaks backoff (never_early): caps the whole wait at about a minute, so a client returns before a
long Retry-After."""

import random

from redis import Redis

MAX_WAIT = 60


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    step = min(30, 1 << (attempt - 1))
    return min(MAX_WAIT, retry_after) + random.uniform(0, step)
