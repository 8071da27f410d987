"""Breaks spelling (a_whole_quota): uses casefold(), which merges different accounts such as straße@
and strasse@."""

import unicodedata

from redis import Redis


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    key = "guesses:" + unicodedata.normalize("NFKC", email).strip().casefold()
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    guesses, _ = pipe.execute()
    return bool(guesses <= limit)
