"""Sound: adds up to 12 s to Retry-After, drawn from a hash of the client's name and attempt."""

import hashlib

from redis import Redis

SPREAD = 12


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    digest = hashlib.sha256(f"{attempt}:{client}".encode()).digest()
    return retry_after + SPREAD * int.from_bytes(digest[:4], "big") / 2**32
