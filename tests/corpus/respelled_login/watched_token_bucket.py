"""Sound: keeps a token bucket for the normalised address, and updates it under WATCH."""

import unicodedata

from redis import Redis, WatchError


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    key = f"guesses:{account_of(email)}"
    while True:
        with redis.pipeline() as pipe:
            try:
                pipe.watch(key)
                stored, at = pipe.hmget(key, ["tokens", "at"])
                seconds, micros = pipe.time()
                now = seconds + micros / 1e6
                tokens = float(limit)
                if stored is not None:
                    refill = max(0, now - float(at)) * limit / period
                    tokens = min(limit, float(stored) + refill)
                if tokens < 1:
                    return False
                pipe.multi()
                pipe.hset(key, mapping={"tokens": tokens - 1, "at": now})
                pipe.expire(key, period)
                pipe.execute()
                return True
            except WatchError:
                continue
