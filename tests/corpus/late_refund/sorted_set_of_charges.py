"""Sound: holds each charge as a score in its window's sorted set, and lowers it with ZADD XX."""

import time

from redis import Redis

RESERVE = """
local limit, period, estimate = tonumber(ARGV[2]), tonumber(ARGV[3]), tonumber(ARGV[4])
local spent, charges = 0, redis.call('ZRANGE', KEYS[1], 0, -1, 'WITHSCORES')
for i = 2, #charges, 2 do spent = spent + charges[i] end
if spent + estimate > limit then return 0 end
redis.call('ZADD', KEYS[1], estimate, ARGV[1])
redis.call('EXPIRE', KEYS[1], period)
return 1
"""


def budget_key(user: str, period: int) -> str:
    return f"budget:{user}:{time.time() // period:.0f}"


def reserve(redis: Redis, user: str, request: str, limit: int, period: int, estimate: int) -> bool:
    return bool(redis.eval(RESERVE, 1, budget_key(user, period), request, limit, period, estimate))


def settle(
    redis: Redis, user: str, request: str, limit: int, period: int, estimate: int, used: int
) -> None:
    # XX changes only a member that exists, so a late refund neither counts nor creates a key.
    redis.zadd(budget_key(user, period), {request: used}, xx=True)
