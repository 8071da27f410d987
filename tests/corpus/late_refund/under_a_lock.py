"""Sound: one JSON ledger for each user, which is read and written under a lock with a 2 s lease."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from redis import Redis


@contextmanager
def ledger_of(redis: Redis, user: str, period: int) -> Iterator[dict[str, Any]]:
    with redis.lock(f"lock:{user}", timeout=2, sleep=0.005):
        ledger = json.loads(redis.get(f"ledger:{user}") or "{}")
        if ledger.get("window") != (window := time.time() // period):
            ledger = {"window": window, "charges": {}}
        yield ledger["charges"]
        redis.set(f"ledger:{user}", json.dumps(ledger), ex=period + 1)


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    with ledger_of(redis, user, period) as charges:
        if fits := sum(charges.values()) + estimate <= limit:
            charges[request] = estimate
    return fits


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    with ledger_of(redis, user, period) as charges:
        if request in charges:
            charges[request] = used
