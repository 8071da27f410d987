"""Sound: gives each account `limit` slot keys, and a guess claims a free one with SET NX EX."""

import unicodedata

from redis import Redis


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    account = account_of(email)
    return any(redis.set(f"guess:{n}:{account}", 1, nx=True, ex=period) for n in range(limit))
