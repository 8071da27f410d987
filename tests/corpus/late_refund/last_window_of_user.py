"""Breaks refund (within_the_budget): remembers the charged key by user, so a newer reservation
redirects an older refund."""

import time

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], 'spent') or 0) + estimate > limit then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', estimate)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
SETTLE = """
if redis.call('EXISTS', KEYS[1]) == 0 then return end
redis.call('HINCRBY', KEYS[1], 'spent', ARGV[2])
"""

charged: dict[str, str] = {}


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    key = budget_key(user, period)
    admitted = bool(redis.eval(RESERVE, 1, key, request, limit, period, estimate))
    if admitted:
        charged[user] = key
    return admitted


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    redis.eval(SETTLE, 1, charged[user], request, used - estimate)
