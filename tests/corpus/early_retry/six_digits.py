"""Breaks retry-after (waiting_is_enough): %g keeps six digits, so a wait of days may be rounded
down."""

import math

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
if tokens < 1 then return {0, string.format('%g', (1 - tokens) * period / limit)} end
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
return {1, 0}
"""


def check(redis: Redis, user: str, limit: int, period: int) -> tuple[bool, int]:
    """Whether the request is admitted and, if not, the whole seconds for its Retry-After header."""
    admitted, wait = redis.eval(SPEND, 1, f"bucket:{user}", limit, period)
    return bool(admitted), math.ceil(float(wait))
