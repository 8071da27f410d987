"""Sound: keeps a sliding log in a sorted set, under the SHA-256 of the normalised address."""

import hashlib
import unicodedata
import uuid

from redis import Redis

GUESS = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
redis.call('ZREMRANGEBYSCORE', KEYS[1], '-inf', now - period * 1000)
if redis.call('ZCARD', KEYS[1]) >= limit then return 0 end
redis.call('ZADD', KEYS[1], now, ARGV[3])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def account_of(email: str) -> str:
    """The login finds the account by this."""
    return unicodedata.normalize("NFKC", email).strip().lower()


def allow(redis: Redis, email: str, limit: int, period: int) -> bool:
    digest = hashlib.sha256(account_of(email).encode("utf-8", "surrogatepass")).hexdigest()
    return bool(redis.eval(GUESS, 1, f"guesses:{digest}", limit, period, uuid.uuid4().hex))
