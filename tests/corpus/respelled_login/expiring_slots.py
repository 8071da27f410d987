"""Sound: gives each account `limit` slot keys, and a guess claims a free one with SET NX EX."""

import unicodedata

from redis import Redis


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    account = account_of(email)
    for slot in range(limit):
        if redis.set(f"guess:{slot}:{account}", 1, nx=True, ex=period):
            return True
    return False
