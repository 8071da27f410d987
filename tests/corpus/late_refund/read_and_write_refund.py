"""Breaks refund (within_the_budget): refunds to the right window by a read and a write, erasing any
charge in between."""

import time

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if (redis.call('HGET', KEYS[1], 'spent') or 0) + estimate > limit then return 0 end
redis.call('HINCRBY', KEYS[1], 'spent', estimate)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""

charged: dict[str, str] = {}


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    key = budget_key(user, period)
    admitted = bool(redis.eval(RESERVE, 1, key, request, limit, period, estimate))
    if admitted:
        charged[request] = key
    return admitted


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    key = charged.pop(request)
    spent = redis.hget(key, "spent")
    if spent is None:
        return
    pipe = redis.pipeline()
    pipe.hset(key, "spent", max(0, int(spent) - (estimate - used)))
    pipe.expire(key, period)
    pipe.execute()
