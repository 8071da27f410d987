"""Sound: stretches Retry-After by a random part of up to half of it plus 8 s, at any attempt."""

from random import SystemRandom

from redis import Redis

dice = SystemRandom()


def backoff(redis: Redis, client: str, attempt: int, retry_after: int) -> float:
    return dice.triangular(retry_after, 1.5 * retry_after + 8)
