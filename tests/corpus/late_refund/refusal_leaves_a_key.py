"""Breaks refund (nothing_is_left): a refusal adds the estimate and takes it back. If that made
the key, it gets no TTL."""

import time

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
if redis.call('HINCRBY', KEYS[1], 'spent', estimate) > limit then
  redis.call('HINCRBY', KEYS[1], 'spent', -estimate)
  return 0
end
redis.call('HSET', KEYS[1], 'open:' .. ARGV[1], 1)
redis.call('EXPIRE', KEYS[1], period)
return 1
"""
SETTLE = """
if redis.call('HDEL', KEYS[1], 'open:' .. ARGV[1]) == 0 then return end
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
