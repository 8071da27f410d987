"""Breaks backoff (spread_out): the wait grows by a second with each attempt, and its cap of 30 s
comes after the random draw."""

import random

from redis import Redis


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    return retry_after + min(30, attempt + random.random())
