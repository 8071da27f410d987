"""Breaks backoff (spread_out): draws its random factor once, at import, so all clients of a process
return together."""

import random

from redis import Redis

MAX_BACKOFF = 30
JITTER = random.random()


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    step = min(MAX_BACKOFF, 1 << (attempt - 1))
    return retry_after + JITTER * step
