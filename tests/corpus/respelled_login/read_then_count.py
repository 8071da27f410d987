"""Breaks spelling (no_more_than_a_quota): has the right key, but reads the count before adding to
it, so parallel guesses pass."""

import unicodedata

from redis import Redis


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    key = f"guesses:{account_of(email)}"
    if int(redis.get(key) or 0) >= limit:
        return False  # a refused guess is not counted
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    pipe.execute()
    return True
