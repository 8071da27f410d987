"""Breaks refund (nothing_is_left): a refund in its own window uses SET, which removes the TTL."""

import time

from redis import Redis

RESERVE = """
if (redis.call('GET', KEYS[1]) or 0) + ARGV[3] > tonumber(ARGV[1]) then return 0 end
redis.call('INCRBY', KEYS[1], ARGV[3])
redis.call('EXPIRE', KEYS[1], ARGV[2])
return 1
"""
SETTLE = """
local spent = redis.call('GET', KEYS[1])
if spent then redis.call('SET', KEYS[1], spent - ARGV[1]) end
"""
charged: dict[str, str] = {}  # the key, by request


def key_of(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    charged[request] = key_of(user, period)
    return bool(redis.eval(RESERVE, 1, charged[request], limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    if (key := charged.pop(request)) == key_of(user, period):
        redis.eval(SETTLE, 1, key, estimate - used)
