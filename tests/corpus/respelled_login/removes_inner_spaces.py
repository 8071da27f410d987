"""Breaks spelling (a_whole_quota): it also removes spaces inside an address, which joins two
accounts."""

import unicodedata

from redis import Redis


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    key = f"guesses:{account_of(email).replace(' ', '')}"
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    guesses, _ = pipe.execute()
    return bool(guesses <= limit)
