"""Breaks spelling (no_more_than_a_quota): the text is cut to 254 characters before its spaces are
removed."""

import unicodedata

from redis import Redis

MAX_ADDRESS = 254  # RFC 5321. It also bounds the work of normalising.


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    account = unicodedata.normalize("NFKC", email[:MAX_ADDRESS]).strip().lower()
    key = f"guesses:{account}"
    pipe = redis.pipeline()
    pipe.incr(key)
    pipe.expire(key, period, nx=True)
    return pipe.execute()[0] <= limit
