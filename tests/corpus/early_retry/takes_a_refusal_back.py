"""Breaks retry-after (the_wait_is_not_too_long): a refused request is charged, and a second command
takes that back. Requests that are refused together each add to the next one's wait."""

import math

from redis import Redis

SPEND = """
local limit, period = tonumber(ARGV[1]), tonumber(ARGV[2])
local time = redis.call('TIME')
local now = time[1] + time[2] / 1e6
local bucket = redis.call('HMGET', KEYS[1], 'tokens', 'at')
local elapsed = math.max(0, now - (bucket[2] or now))
local tokens = math.min(limit, (bucket[1] or limit) + elapsed * limit / period)
redis.call('HSET', KEYS[1], 'tokens', tokens - 1, 'at', now)
redis.call('EXPIRE', KEYS[1], period)
if tokens < 1 then return {0, tostring((1 - tokens) * period / limit)} end
return {1, 0}
"""
TAKE_BACK = """
if redis.call('EXISTS', KEYS[1]) == 1 then redis.call('HINCRBYFLOAT', KEYS[1], 'tokens', 1) end
"""


def check(redis: Redis, user: str, limit: int, period: int) -> tuple[bool, int]:
    key = f"bucket:{user}"
    admitted, wait = redis.eval(SPEND, 1, key, limit, period)
    if not admitted:
        redis.eval(TAKE_BACK, 1, key)
    return bool(admitted), math.ceil(float(wait))
