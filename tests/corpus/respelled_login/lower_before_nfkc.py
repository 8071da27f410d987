"""Breaks spelling (no_more_than_a_quota): lowers the case before NFKC, so a mathematical bold
capital gets a count of its own."""

import unicodedata

from redis import Redis


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    key = "guesses:" + unicodedata.normalize("NFKC", email.strip().lower())
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    guesses, _ = pipe.execute()
    return bool(guesses <= limit)
