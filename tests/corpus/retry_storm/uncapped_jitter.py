"""Breaks backoff (all_get_through): the jitter doubles with no cap, so after a long outage clients
stay away far too long."""

import random

from redis import Redis


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    return retry_after + random.uniform(0, 2**attempt)
