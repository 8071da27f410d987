"""A budget of `limit` tokens for each user, in each window of `period` seconds on the clock."""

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


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    return bool(redis.eval(RESERVE, 1, budget_key(user, period), request, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    redis.eval(SETTLE, 1, budget_key(user, period), request, used - estimate)
