"""Breaks refund (what_is_unused_comes_back): only the first 64 characters of an id are stored, so
two requests get one refund."""

import time

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], 'spent') or 0) + estimate > limit then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', estimate)
redis.call('HSET', KEYS[1], 'open:' .. ARGV[1]:sub(1, 64), 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
SETTLE = """
if redis.call('HDEL', KEYS[1], 'open:' .. ARGV[1]:sub(1, 64)) == 0 then return end
redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])
"""


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    return bool(redis.eval(RESERVE, 1, budget_key(user, period), request, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    redis.eval(SETTLE, 1, budget_key(user, period), request, used - estimate)
