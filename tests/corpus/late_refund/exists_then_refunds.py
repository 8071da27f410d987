"""Breaks refund (nothing_is_left): it checks that the charged key exists, and then refunds to it.
If the key expires between the two commands, the refund creates it again without a TTL."""

import time

from redis import Redis

RESERVE = """
if (redis.call('GET', KEYS[1]) or 0) + ARGV[3] > tonumber(ARGV[1]) then return 0 end
redis.call('INCRBY', KEYS[1], ARGV[3])
redis.call('EXPIRE', KEYS[1], 2 * ARGV[2])
redis.call('SET', KEYS[2], KEYS[1], 'EX', 4 * ARGV[2])
return 1
"""


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    keys = f"spent:{time.time() // period}:{user}", f"receipt:{request}"
    return bool(redis.eval(RESERVE, 2, *keys, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    key = redis.getdel(f"receipt:{request}")
    if key and redis.exists(key):
        redis.decrby(key, estimate - used)
