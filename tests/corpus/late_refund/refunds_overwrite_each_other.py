"""Breaks refund (what_is_unused_comes_back): refunds are summed by GET and SET, so one of two at
the same time is lost."""

import time

from redis import Redis

RESERVE = """
local limit, estimate = tonumber(ARGV[1]), tonumber(ARGV[2])
local spent = (redis.call('GET', KEYS[1]) or 0) - (redis.call('GET', KEYS[2]) or 0)
if spent + estimate > limit then return 0 end
redis.call('INCRBY', KEYS[1], estimate)
redis.call('EXPIREAT', KEYS[1], ARGV[3])
return 1
"""

charged: dict[tuple[str, str], str] = {}  # the key that each running request was charged to


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    window = int(time.time() // period)
    key = f"budget:{{{user}}}:{window}"
    if not redis.eval(RESERVE, 2, key, f"{key}:back", limit, estimate, (window + 1) * period):
        return False
    charged[user, request] = key
    return True


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    key, unused = charged.pop((user, request)), estimate - used
    if not unused:
        return
    back = int(redis.get(f"{key}:back") or 0)
    redis.set(f"{key}:back", back + unused, ex=period + 1)
