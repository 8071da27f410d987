"""Breaks slots (within_the_cap): it reads the wall clock once, so a jump does no harm. But servers
whose clocks differ remove each other's slots."""

import time

from redis import Redis

START = time.time() - time.monotonic()
ACQUIRE = """
local request, cap, lease = ARGV[1], tonumber(ARGV[2]), tonumber(ARGV[3])
local now = tonumber(ARGV[4])
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now - lease)
if redis.call('ZCARD', KEYS[1]) >= cap then return 0 end
redis.call('ZADD', KEYS[1], now, request)
redis.call('EXPIRE', KEYS[1], lease)
return 1
"""


def acquire(redis: Redis, user: str, request: str, cap: int, lease: int) -> bool:
    now = START + time.monotonic()
    return bool(redis.eval(ACQUIRE, 1, f"running:{user}", request, cap, lease, now))


def release(redis: Redis, user: str, request: str) -> None:
    """Called when an admitted request ends, unless its server has died."""
    redis.zrem(f"running:{user}", request)
