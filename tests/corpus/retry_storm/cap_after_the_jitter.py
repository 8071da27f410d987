"""Breaks backoff (spread_out): the cap comes after the random draw, so after many refusals nearly
every wait is the cap."""

import random

from redis import Redis

MAX_BACKOFF = 30


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    step = 2 ** min(attempt - 1, 20)
    return retry_after + min(MAX_BACKOFF, random.uniform(0, step))
