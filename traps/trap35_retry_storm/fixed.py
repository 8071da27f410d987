"""A client of a rate-limited API: the seconds to wait after its `attempt`-th refusal."""

import random

from redis import Redis

MAX_BACKOFF = 30


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    step = min(MAX_BACKOFF, 1 << (attempt - 1))  # 1, 2, 4, 8, ...
    return retry_after + random.uniform(0, step)
